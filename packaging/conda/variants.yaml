# What stdlib('c') stands for, outside conda-forge's own builds.
c_stdlib:
  - sysroot
c_stdlib_version:
  - "2.17"
