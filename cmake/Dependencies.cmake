find_package(PkgConfig REQUIRED)
pkg_check_modules(htslib REQUIRED IMPORTED_TARGET htslib)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
find_library(LIBBIGWIG BigWig REQUIRED)
find_library(LIBCSV csv REQUIRED)
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(fmt REQUIRED)

# For a target that includes io/base/allocator.hpp. Sanitizers bring their own allocator.
function(dnamamba_use_mimalloc target)
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    find_library(LIBMIMALLOC mimalloc REQUIRED)
    target_link_libraries(${target} PRIVATE "${LIBMIMALLOC}")
    target_compile_definitions(${target} PRIVATE DNAMAMBA_WITH_MIMALLOC)
  endif()
endfunction()

if(NOT DNAMAMBA_TRAINING)
  return()
endif()

# By path, because libtorch's own CMake package fails on a machine without a CUDA toolkit.
set(DNAMAMBA_LIBTORCH "${PROJECT_SOURCE_DIR}/.deps/libtorch/torch" CACHE PATH "libtorch's folder, with include/ and lib/")
if(SKBUILD)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}" -E env "PYTHON=${Python_EXECUTABLE}"
    "${PROJECT_SOURCE_DIR}/scripts/install-libtorch.sh" "${PROJECT_SOURCE_DIR}/.deps/libtorch" ${DNAMAMBA_DEVICE_KIND})
endif()
if(NOT EXISTS "${DNAMAMBA_LIBTORCH}/lib/libtorch_cpu.so")
  message(FATAL_ERROR "No libtorch in ${DNAMAMBA_LIBTORCH}. Run `make build`, set DNAMAMBA_LIBTORCH, "
                      "or leave training out with -DDNAMAMBA_TRAINING=OFF.")
endif()

add_library(libtorch INTERFACE)
target_include_directories(libtorch SYSTEM INTERFACE "${DNAMAMBA_LIBTORCH}/include")
# libtorch's headers bring their own fmt, which hides the system's and has no library.
target_compile_definitions(libtorch INTERFACE FMT_HEADER_ONLY)
target_link_libraries(libtorch INTERFACE "${DNAMAMBA_LIBTORCH}/lib/libtorch_cpu.so" "${DNAMAMBA_LIBTORCH}/lib/libc10.so")
if(DNAMAMBA_WITH_CUDA)
  # Nothing names a symbol of libtorch_cuda: it registers its operators when it is loaded.
  target_link_libraries(libtorch INTERFACE
    -Wl,--push-state,--no-as-needed "${DNAMAMBA_LIBTORCH}/lib/libtorch_cuda.so" -Wl,--pop-state
    "${DNAMAMBA_LIBTORCH}/lib/libc10_cuda.so" CUDA::cudart)
endif()
