# The compiler for the other architecture. On Arm, environments/install takes the one for x86-64.
name: leasehold-cross
channels:
  - conda-forge
dependencies:
  - gxx_linux-aarch64=15.2.0
  - sysroot_linux-aarch64=2.34
