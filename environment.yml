# Everything that Crosstalk needs, without root:
#   conda env create -f environment.yml && conda activate crosstalk && scripts/quickstart
name: crosstalk
channels: [conda-forge, nodefaults]
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - openmpi >=5
  - hdf5 >=1.14 nompi*
  - libhwloc
  - libdeflate
  - fmt
  - cli11
  - tomlplusplus
  - nlohmann_json
  - plotly
  # CUDA. A driver older than 580 needs cuda-version =12.
  - cuda-version >=12
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-driver-dev
  - cuda-cupti-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - nccl
  # Tests
  - gtest
  - gmock
  - rapidcheck
  - pytest
  - h5py
  - pandas
