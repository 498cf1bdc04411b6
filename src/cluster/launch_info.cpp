#include "cluster/launch_info.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwloc.h>
#include <link.h>
#include <nlohmann/json.hpp>
#include <sys/utsname.h>

#include <array>
#include <cstring>
#include <span>

#include "cluster/launcher.hpp"
#include "core/version.hpp"

namespace crosstalk::cluster {
namespace {

/// The GNU build id among the notes of one segment, or "".
std::string build_id_in(std::span<const unsigned char> notes) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = sizeof note + padded(note.n_namesz);
    const std::size_t end = start + padded(note.n_descsz);
    if (end > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID) {
      return fmt::format("{:02x}", fmt::join(notes.subspan(start, note.n_descsz), ""));
    }
    notes = notes.subspan(end);
  }
  return "";
}

std::map<std::string, std::string> versions(const device::Inventory& inventory,
                                            std::map<std::string, std::string> all) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> mpi{};
  int length = 0;
  CROSSTALK_MPI_CALL(MPI_Get_library_version, mpi.data(), &length);
  utsname system{};
  uname(&system);
  all.insert(inventory.versions.begin(), inventory.versions.end());
  all["crosstalk"] = build_name();
  all["commit"] = commit();
  all["built with"] = built_with();
  all["mpi"] = std::string(mpi.data(), std::strcspn(mpi.data(), ",\n"));
  all["hwloc"] = HWLOC_VERSION;
  all["kernel"] = system.release;
  return all;
}

}  // namespace

std::string build_name() {
  std::string id;
  dl_iterate_phdr(
      [](dl_phdr_info* program, std::size_t, void* result) {
        for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
          if (segment.p_type != PT_NOTE) continue;
          const auto* notes = reinterpret_cast<const unsigned char*>(program->dlpi_addr + segment.p_vaddr);
          *static_cast<std::string*>(result) += build_id_in({notes, segment.p_memsz});
        }
        return 1;  // the program comes first, and its libraries do not matter
      },
      &id);
  return fmt::format("{} (build {:.12})", version(), id.empty() ? "unknown" : id);
}

nlohmann::json describe_launch(const World& world, const Placement& placement,
                               const std::map<std::string, std::string>& libraries) {
  const device::Gpu gpu = placement.gpus.empty() ? device::Gpu{} : placement.gpus.front();
  const CpuBinding& cpu = placement.cpu;
  auto own = nlohmann::json::array();
  for (const device::Gpu& each : placement.gpus) own.push_back(each.uuid);
  auto visible = nlohmann::json::array();
  for (const device::Gpu& each : placement.inventory.gpus) {
    visible.push_back({{"ordinal", each.ordinal},
                       {"uuid", each.uuid},
                       {"name", each.name},
                       {"pci", each.pci},
                       {"memory_bytes", each.memory_bytes},
                       {"sms", each.sms},
                       {"peers", each.peers}});
  }
  auto topology = nlohmann::json::parse(placement.gpu_facts);
  topology.update({{"nodes", world.nodes()},
                   {"cpu_model", cpu.cpu_model},
                   {"packages", cpu.packages},
                   {"numa_nodes", cpu.numa_nodes},
                   {"cores", cpu.cores},
                   {"hardware_threads", cpu.hardware_threads},
                   {"gpu_cpus", cpu.gpu_cpus},
                   {"gpus", visible}});
  return {{"versions", versions(placement.inventory, libraries)},
          {"placement",
           {{"gpu_uuid", gpu.uuid},
            {"gpu_name", gpu.name},
            {"gpu_pci", gpu.pci},
            {"gpus", own},
            {"cpus", cpu.cpus},
            {"numa", cpu.numa},
            {"bound_by", cpu.set_by},
            {"node", world.node()},
            {"local_rank", world.local_rank()},
            {"ranks_per_device", placement.ranks_per_device},
            {"shared_gpu", placement.shared_gpu},
            {"mps", placement.mps}}},
          {"topology", topology},
          {"environment", recordable(current_environment())}};
}

}  // namespace crosstalk::cluster
