# The everyday tasks. Each installs what it lacks.

# PRESET=cpu builds without CUDA, in build-cpu/. LIBTORCH=/path uses that libtorch and downloads none.
# TRAINING=OFF leaves out dnamamba-train, and with it libtorch and the tests. PYTHON_MODULE=ON adds the module.
PRESET ?= release
TRAINING ?= ON
PYTHON_MODULE ?= OFF
LIBTORCH ?=
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

build_dir := $(if $(filter release,$(PRESET)),build,build-$(PRESET))
libtorch := $(abspath $(or $(LIBTORCH),.deps/libtorch/torch))
has_nvcc := $(shell PATH="$$PATH:$$CUDA_HOME/bin:/usr/local/cuda/bin"; command -v "$${CUDACXX:-nvcc}")
with_cuda := $(if $(filter cpu,$(PRESET)),OFF,$(if $(has_nvcc),ON,OFF))
configure = cmake --preset $(PRESET) --log-level=NOTICE -DDNAMAMBA_LIBTORCH="$(libtorch)"

.PHONY: build configure demo check test lint format product install wheel dist clean

build: configure
	cmake --build $(build_dir) -j $(JOBS) --target dnamamba $(if $(filter ON,$(TRAINING)),dnamamba-train)

configure:
	scripts/install-packages.sh build
ifeq ($(TRAINING),ON)
	scripts/install-packages.sh train
	$(if $(LIBTORCH),,scripts/install-libtorch.sh .deps/libtorch $(if $(filter ON,$(with_cuda)),cuda,cpu))
endif
	$(if $(filter ON,$(PYTHON_MODULE)),scripts/install-python-tools.sh test)
	$(configure) -DDNAMAMBA_TRAINING=$(TRAINING) -DDNAMAMBA_CUDA=$(with_cuda) -DDNAMAMBA_PYTHON=$(PYTHON_MODULE) \
	  $(if $(filter ON,$(PYTHON_MODULE)),-DPython_EXECUTABLE="$(CURDIR)/.deps/python/bin/python") $(CMAKE_FLAGS)

# The least that gives a result: no training, and CUDA only if there is a GPU. An earlier build keeps its settings.
demo:
	scripts/install-packages.sh build
	test -e $(build_dir)/build.ninja || $(configure) -DDNAMAMBA_TRAINING=OFF \
	  -DDNAMAMBA_CUDA=$(if $(shell nvidia-smi -L 2>/dev/null | grep ^GPU),$(with_cuda),OFF) $(CMAKE_FLAGS)
	cmake --build $(build_dir) -j $(JOBS) --target dnamamba
	$(build_dir)/bin/dnamamba classify examples/reads.bam -o $(build_dir)/demo.tsv
	@head -n 11 $(build_dir)/demo.tsv
	@echo "The reads are simulated, and each id starts with its group. All calls: $(build_dir)/demo.tsv"

check: configure
	scripts/install-packages.sh check
	cmake --build $(build_dir) -j $(JOBS)
	ctest --test-dir $(build_dir) -j $(JOBS) --output-on-failure --no-tests=error -L quick

test lint: PYTHON_MODULE = ON

test: configure
	scripts/install-packages.sh test
	scripts/install-test-tools.sh
	cmake --build $(build_dir) -j $(JOBS)
	ctest --test-dir $(build_dir) -j $(JOBS) --output-on-failure --no-tests=error

lint: configure
	scripts/install-packages.sh lint
	scripts/lint.sh $(build_dir) $(JOBS)

format:
	scripts/install-packages.sh lint
	git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format-22 -i

product: configure
	cmake --build $(build_dir) -j $(JOBS) --target product

install: product
	cmake --install $(build_dir) --strip --prefix "$(PREFIX)"

# Packages for any Linux with glibc 2.28, in dist/.
wheel:
	packaging/make-wheels.sh $(or $(KINDS),cpu $(if $(has_nvcc),cuda))

dist:
	packaging/make-tarballs.sh $(or $(KINDS),small cpu $(if $(has_nvcc),cuda))

clean:
	rm -rf build build-cpu build-dist-* build-wheel-* dist
