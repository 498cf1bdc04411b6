# Everything that Crosstalk needs, without root:
#   conda env create -f environment.yml && conda activate crosstalk && scripts/quickstart
name: crosstalk
channels: [conda-forge, nodefaults]
dependencies:
  - gcc >=16
  - gxx >=16
  - cmake >=4.4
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
  # Tests
  - gtest
  - gmock
  - rapidcheck
  - pytest
  - h5py
  - pandas
  # CUDA 13, for drivers from 580 on. The toolkit is NVIDIA's wheels, since conda-forge's nvcc refuses GCC 16.
  - cuda-version =13
  - nccl
  - pip
  - pip:
      - cuda-toolkit[nvcc,cccl,cudart,culibos,cublas,cupti,nvtx]==13.5.*
