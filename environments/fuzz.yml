# The compiler for the fuzzers, with libFuzzer and the sanitizers.
name: leasehold-fuzz
channels:
  - conda-forge
dependencies:
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - llvm-tools=22.1.0
