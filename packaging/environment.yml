# What `make demo` and `make test` need, with no root. Tests that want a browser, Slurm, MPI,
# another allocator or another language's compiler use the machine's, and are skipped where it has none.
name: runprof
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - make
  - pkg-config
  - cairo
  - elfutils
  - expat
  - fontconfig
  - freetype
  - hdf5
  - jansson
  - libsqlite
  - libunwind
  - libutf8proc
  - pcre2
  - procps-ng
  - xorg-xorgproto
  - zlib
  - cmocka
  - cmark-gfm
  - git
  - time
  - python=3.13
  - pytest
  - pytest-xdist
  - h5py
  - jsonschema
  - librsvg
  - netcdf4
  - pandas
  - pillow
  - scipy
  - selenium
  - xarray
