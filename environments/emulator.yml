# What runs the arm64 binary on x86-64.
name: leasehold-emulator
channels:
  - conda-forge
dependencies:
  - qemu-execve-aarch64=10.2.2
