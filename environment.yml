# Everything that builds, tests and lints leasehold. `./dev` installs it; no root needed.
# The Containerfile installs the first group only, up to the blank line.
name: leasehold
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=16.2.0
  - sysroot_linux-64=2.34 # older static glibc crashes on any host name lookup
  - meson=1.12.0
  - ninja=1.13.2
  - pkg-config=0.29.2
  - cpp-httplib=0.43.2
  - nlohmann_json=3.12.0
  - cli11=2.7.2
  - fmt=12.2.0
  - openssl=3.6.4
  - libopenssl-static=3.6.4
  - yaml-cpp-static=0.8.0

  - doctest=2.5.2
  - clang-tools=22.1.0
  - go-nocgo=1.26.3
  - python=3.11.17
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - pyyaml=6.0.3
  - jsonschema=4.26.0
  - ruff=0.16.9
  - mypy=2.3.0
  - shellcheck=0.11.0
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-node=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - helm-docs=1.14.2
  - prometheus=2.34.0
