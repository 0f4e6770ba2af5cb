# On Debian 12 and Ubuntu 24.04 each target first installs what it lacks.
#
#   make            the library and the command line, build/bin/voxmill
#   make demo       segments and measures a CT phantom, or INPUT=scan.nii.gz, into demo/
#   make wheel      a self-contained wheel, in dist/
#   make test       the C++ and Python tests; `make test-packages` tries the wheel and an install
#   make test-all   both with every combination and ITK, then the sanitizers, then the fuzzers
#   make fuzz       each parser's fuzzer for FUZZ_SECONDS, or only those that FUZZERS names
#   make lint       formatting, clang-tidy, ruff and mypy; `make format` mends the formatting
#   make bench      Voxmill beside the fastest installed peers
#   make reference  rewrites docs/reference.md from the registry

BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
FUZZ_SEED ?= 0

BUILD_PACKAGES := g++ make cmake ninja-build libblosc-dev libbz2-dev libcfitsio-dev libcli11-dev \
  libdeflate-dev libfmt-dev libgdcm-dev libhwy-dev libisal-dev libjpeg-dev liblz4-dev \
  liblzma-dev libnifti2-dev libopenjp2-7-dev libpng-dev libpugixml-dev libtbb-dev libtiff-dev \
  libxxhash-dev libzstd-dev nlohmann-json3-dev opencl-c-headers zlib1g-dev
TEST_PACKAGES := ffmpeg libgtest-dev python3-dev python3-venv ocl-icd-libopencl1 pocl-opencl-icd \
  oclgrind
# Versions of clang-format disagree, and both systems have this one.
LINT_PACKAGES := clang-format-14 clang-tidy
ITK_PACKAGES := libinsighttoolkit5-dev
FUZZ_PACKAGES := clang libclang-rt-dev

PYTHON := $(abspath $(VENV))/bin/python
VOXMILL := $(BUILD)/bin/voxmill
CXX_FILES = $(shell find examples include src tests tools -name '*.[ch]pp' -o -name '*.c')
KERNEL_FILES = $(shell find examples include src tests -name '*.cl' -o -name '*.inc')
PYTHON_FILES = $(shell find benchmarks examples python tests tools -name '*.py' -o -name '*.pyi')

export CMAKE_GENERATOR ?= Ninja
# $(call compile,FOLDER,CMAKE OPTIONS,TARGETS)
compile = cmake -S . -B "$1" --log-level=WARNING $2 && cmake --build "$1" -j $(JOBS) --target $3
WITH_TESTS := -DVOXMILL_PYTHON=ON -DVOXMILL_TESTS=ON -DPython_EXECUTABLE="$(PYTHON)"
SANITIZE := -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
INSTRUMENT := $(SANITIZE) -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS

# $(call environment,FOLDER): finds the package built there, and the NVRTC that came from PyPI.
SITE = $(shell "$(PYTHON)" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
environment = PYTHONPATH="$(abspath $1)/python" VOXMILL_SITE_PACKAGES="$(SITE)"
ctest = $(call environment,$1) ctest --test-dir "$1" --output-on-failure --no-tests=error -j $(JOBS)
pytest = $(call environment,$1) "$(PYTHON)" -m pytest -n $(JOBS) --maxprocesses 4 $(PYTEST_FLAGS)

.PHONY: all demo wheel test test-packages test-all sanitize fuzz lint format bench reference clean \
  venv everything
.NOTPARALLEL:

all:
	@sh tools/install-packages.sh $(BUILD_PACKAGES)
	$(call compile,$(BUILD),,voxmill_cli voxmill_phantom)

demo: all
	@mkdir -p demo
	$(if $(INPUT),,$(BUILD)/bin/voxmill_phantom demo/phantom.nii.gz)
	$(VOXMILL) read "$(DEMO_INPUT)" ! median --radius 1 ! gaussian --sigma 1 \
	  ! threshold --above $(DEMO_LEVEL) ! write demo/mask.nii.gz
	$(VOXMILL) read "$(DEMO_INPUT)" ! preview --overlay demo/mask.nii.gz demo/preview.png
	$(VOXMILL) read demo/mask.nii.gz ! remove_small --min-size 200 ! label \
	  ! measure --intensity "$(DEMO_INPUT)" --columns volume,world,mean ! write demo/objects.csv
	@echo "Wrote demo/mask.nii.gz, demo/preview.png and demo/objects.csv, which begins:"
	@head -n 11 demo/objects.csv | awk -F, '{ for (i = 1; i <= NF; i++) \
	  printf (NR > 1 && i > 1 ? "%12.1f" : "%12s"), $$i; print "" }'
# Bone in the phantom's Hounsfield units; the scale of another scan is not known.
demo: DEMO_INPUT = $(or $(INPUT),demo/phantom.nii.gz)
demo: DEMO_LEVEL = $(if $(INPUT),otsu,300)

venv:
	@sh tools/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@test -x "$(PYTHON)" -a -x "$(VENV)/bin/pip" || python3 -m venv "$(VENV)"
	@cmp -s tools/requirements.txt "$(VENV)/requirements.txt" || { \
	  "$(PYTHON)" -m pip install --disable-pip-version-check -q -r tools/requirements.txt && \
	  cp tools/requirements.txt "$(VENV)/requirements.txt"; }

everything: venv
	$(call compile,$(BUILD),$(WITH_TESTS),all)

test: everything
	$(call ctest,$(BUILD))
	$(call pytest,$(BUILD))

wheel: venv
	$(call compile,$(BUILD),$(WITH_TESTS),voxmill_cli voxmill_python)
	"$(PYTHON)" tools/wheel/make.py "$(BUILD)" dist

PACKAGE_TESTS ?= not exhaustive
test-packages: wheel
	VOXMILL_BUILD="$(BUILD)" "$(PYTHON)" -m pytest tests/package -m "$(PACKAGE_TESTS)"

test-all:
	@sh tools/install-packages.sh git $(ITK_PACKAGES)
	VOXMILL_EXHAUSTIVE=1 $(MAKE) test PYTEST_FLAGS="--exhaustive $(PYTEST_FLAGS)"
	$(MAKE) test-packages PACKAGE_TESTS=
	$(MAKE) sanitize fuzz

# Python is not built with the sanitizer, so its run-time is loaded first, and after it the C++
# library, whose `throw` it intercepts. Python and the OpenCL drivers leave memory at exit.
sanitize: export ASAN_OPTIONS := detect_leaks=0:allocator_may_return_null=1:protect_shadow_gap=0
sanitize: PRELOAD = $(foreach name,asan stdc++,$(shell g++ -print-file-name=lib$(name).so))
sanitize: venv
	$(call compile,$(BUILD)-sanitize,$(WITH_TESTS) -DCMAKE_CXX_COMPILER=g++ \
	  -DCMAKE_CXX_FLAGS="$(SANITIZE)",voxmill_cli voxmill_tests voxmill_extension)
	LD_PRELOAD="$(PRELOAD)" cmake --build "$(BUILD)-sanitize"
	$(call ctest,$(BUILD)-sanitize)
	LD_PRELOAD="$(PRELOAD)" $(call pytest,$(BUILD)-sanitize)

fuzz: everything
	@sh tools/install-packages.sh $(FUZZ_PACKAGES)
	$(call compile,$(BUILD)-fuzz,-DVOXMILL_FUZZ="$(abspath $(BUILD))" -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS="$(INSTRUMENT)",voxmill_fuzzers)
	$(call environment,$(BUILD)) "$(PYTHON)" tests/fuzz/fuzz.py --jobs $(JOBS) \
	  --seconds $(FUZZ_SECONDS) --seed $(FUZZ_SEED) "$(BUILD)-fuzz" $(FUZZERS)

lint: everything
	@sh tools/install-packages.sh $(LINT_PACKAGES)
	@echo clang-format; clang-format-14 --dry-run --Werror $(CXX_FILES) $(KERNEL_FILES)
	@"$(PYTHON)" -m ruff format --check $(PYTHON_FILES)
	@"$(PYTHON)" -m ruff check $(PYTHON_FILES)
	"$(PYTHON)" -m mypy "$(BUILD)/python/voxmill" benchmarks examples tests/fuzz/fuzz.py \
	  tools/tidy.py tools/wheel
	@echo clang-tidy; "$(PYTHON)" tools/tidy.py --jobs $(JOBS) "$(BUILD)" $(CXX_FILES)

format: venv
	@sh tools/install-packages.sh $(LINT_PACKAGES)
	@clang-format-14 -i $(CXX_FILES) $(KERNEL_FILES)
	@"$(PYTHON)" -m ruff format $(PYTHON_FILES)

bench: everything
	$(call environment,$(BUILD)) "$(PYTHON)" benchmarks/run.py $(BENCH_FLAGS)

reference: all
	$(VOXMILL) reference > docs/reference.md

clean:
	rm -rf "$(BUILD)" "$(BUILD)-sanitize" "$(BUILD)-fuzz"
