#include "analysis/verdict/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "analysis/summary/output.hpp"
#include "analysis/verdict/kinds.hpp"
#include "analysis/verdict/sweep.hpp"
#include "core/text.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::size_t sentence_width = 110;

Value stored_value(const Key& key, const Fields& table) {
  switch (key.type) {
    case KeyType::size:
    case KeyType::duration:
    case KeyType::integer:
    case KeyType::rank: return static_cast<std::int64_t>(table.number(key.name));
    case KeyType::percent: return table.number(key.name);
    case KeyType::boolean: return table.text(key.name) == "true";
    case KeyType::names: return json_items(table.text(key.name));
    default: return table.text(key.name);
  }
}

std::string table_text(const Verdict::Table& table) {
  std::vector<TextTable::Column> columns;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const bool numbers = std::ranges::all_of(table.rows, [&](const auto& row) {
      return row[i].empty() || row[i].front() == '-' ||
             std::isdigit(static_cast<unsigned char>(row[i].front())) != 0;
    });
    columns.push_back({table.columns[i], numbers ? Align::right : Align::left});
  }
  TextTable text(std::move(columns));
  for (const auto& row : table.rows) text.add(row);
  return text.text();
}

std::string wrapped_sentence(const std::string& sentence) {
  std::string text;
  std::string line = "*";
  for (const std::string_view word : split(sentence, ' ')) {
    if (text_width(line) + text_width(word) >= sentence_width) text += std::exchange(line, " ") + '\n';
    line += fmt::format(" {}", word);
  }
  return text + line + '\n';
}

}  // namespace

std::vector<Question> questions(const Run& run, std::string_view scenario) {
  std::vector<Question> asked;
  const auto row = std::ranges::find(run.scenarios(), scenario, &trace::Scenario::name);
  if (row == run.scenarios().end()) return asked;
  for (const std::string& json : json_items(Fields(row->resolved).text("verdicts"))) {
    const Fields table(json);
    Question& question = asked.emplace_back(Question{table.text("kind")});
    for (const VerdictKind& kind : verdict_kinds()) {
      if (kind.schema.name != question.name) continue;
      question.kind = &kind;
      for (const Key& key : kind.schema.keys) {
        question.keys.values.emplace(key.name, stored_value(key, table));
      }
    }
  }
  return asked;
}

Verdict answer(const Run& run, std::string_view scenario, const Question& question) {
  Verdict verdict;
  try {
    if (question.kind == nullptr) {
      throw NoVerdict(fmt::format("No verdict: the kind '{}' needs a newer Crosstalk.", question.name));
    }
    verdict = question.kind->judge(run, scenario, question.keys);
  } catch (const NoVerdict& none) {
    verdict.sentences = {none.what()};
  }
  verdict.scenario = scenario;
  verdict.kind = question.name;
  if (question.keys.has("title") && !question.keys.text("title").empty()) {
    verdict.title = question.keys.text("title");
  }
  if (verdict.title.empty()) verdict.title = question.name;
  std::erase_if(verdict.tables, [](const Verdict::Table& table) { return table.rows.empty(); });
  return verdict;
}

std::vector<Verdict> verdicts(const Run& run, std::string_view scenario) {
  std::vector<Verdict> results;
  for (const Question& question : questions(run, scenario)) {
    results.push_back(answer(run, scenario, question));
  }
  return results;
}

Verdict critical_path_verdict(const Run& run, std::string_view scenario) {
  const VerdictKind& kind = *std::ranges::find(verdict_kinds(), "critical-path",
                                               [](const VerdictKind& row) { return row.schema.name; });
  return answer(run, scenario, {"critical-path", &kind, {{{"where", Names{}}, {"bubble", false}}}});
}

std::vector<std::string> follow_ups(const Run& run, std::string_view scenario) {
  std::vector<std::string> points;
  for (const Question& question : questions(run, scenario)) {
    if (question.kind == nullptr || question.kind->follow_ups == nullptr) continue;
    try {
      std::ranges::move(question.kind->follow_ups(run, scenario, question.keys), std::back_inserter(points));
    } catch (const NoVerdict&) {
      continue;  // the verdict itself will say why
    }
  }
  return points;
}

std::string format_answers(const Verdict& verdict) {
  std::string text;
  for (const std::string& answer : verdict.answers)
    text += printable(fmt::format("{}: {} {}", verdict.scenario, verdict.title, answer)) + '\n';
  return text;
}

std::string format_verdict(const Verdict& verdict) {
  std::string text = printable(fmt::format("== {}: {}", verdict.scenario, verdict.title)) + "\n\n";
  for (const Verdict::Table& table : verdict.tables) {
    if (!table.title.empty()) text += printable(table.title) + '\n';
    text += table_text(table) + '\n';
  }
  for (const std::string& sentence : verdict.sentences) text += wrapped_sentence(printable(sentence));
  return text;
}

}  // namespace crosstalk::analysis
