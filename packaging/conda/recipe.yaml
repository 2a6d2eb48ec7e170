# rattler-build build --recipe packaging/conda -c conda-forge
package:
  name: runprof
  version: 0.1.0

source:
  path: ../..

build:
  script: make -j${CPU_COUNT} install PREFIX=${PREFIX}

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - make
    - pkg-config
  host:
    - bzip2
    - cairo
    - elfutils
    - expat
    - fontconfig
    - freetype
    - hdf5
    - jansson
    - libiconv
    - liblzma-devel
    - libsqlite
    - libunwind
    - libutf8proc
    - pcre2
    - procps-ng
    - xorg-xorgproto
    - zlib
    - zstd
  run:
    - procps-ng

tests:
  - script:
      - runprof --stacks --record run.h5 sleep 0.3
      - runprof-analyze hot run.h5 --clock wait | grep sleep
      - runprof-analyze plot run.h5 -o run.png

about:
  summary: Wraps any command and reports its true peak memory, idle cost and hot stacks
  license: BSD-3-Clause
  license_file: LICENSE
