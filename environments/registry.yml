# What assembles the image, and pushes it.
name: leasehold-registry
channels:
  - conda-forge
dependencies:
  - crane=0.21.6
