# The layout is fixed, because the program finds its libraries and models from its own place.
option(DNAMAMBA_BUNDLE "Install the libraries that the program loads beside it" ON)

set(programs dnamamba)
if(DNAMAMBA_TRAINING)
  list(APPEND programs dnamamba-train)
endif()

if(DNAMAMBA_BUNDLE)
  set_target_properties(${programs} dnamamba_library PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/dnamamba")
else()
  set_target_properties(${programs} dnamamba_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
# RPATH, unlike RUNPATH, also serves the libraries' own libraries, and wins over a cluster's LD_LIBRARY_PATH.
foreach(target IN LISTS programs ITEMS dnamamba_library)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS ${programs} RUNTIME DESTINATION bin)
install(TARGETS dnamamba_library EXPORT dnamamba LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY library/include/dnamamba DESTINATION include)
install(DIRECTORY share/dnamamba DESTINATION share)
install(DIRECTORY examples DESTINATION share/doc/dnamamba USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION share/doc/dnamamba)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/dnamamba)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(dnamambaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT dnamamba NAMESPACE dnamamba:: FILE dnamambaConfig.cmake DESTINATION lib/cmake/dnamamba)
install(FILES "${PROJECT_BINARY_DIR}/dnamambaConfigVersion.cmake" DESTINATION lib/cmake/dnamamba)
# The linker would otherwise look for the bundled libraries' own libraries among the system's.
target_link_options(dnamamba_library INTERFACE LINKER:--allow-shlib-undefined)

add_custom_command(OUTPUT dnamamba.1 dnamamba.bash
  COMMAND dnamamba manual > dnamamba.1
  COMMAND dnamamba manual --completion > dnamamba.bash
  DEPENDS dnamamba)
add_custom_target(product ALL DEPENDS dnamamba.1 dnamamba.bash dnamamba_library ${programs})
install(FILES "${PROJECT_BINARY_DIR}/dnamamba.1" DESTINATION share/man/man1)
install(FILES "${PROJECT_BINARY_DIR}/dnamamba.bash" DESTINATION share/bash-completion/completions RENAME dnamamba)

if(DNAMAMBA_TOOLCHAIN)
  install(DIRECTORY "${DNAMAMBA_TOOLCHAIN}/libraries/licences" DESTINATION share/doc/dnamamba)
endif()

# A wheel's package has the same layout. Its libtorch is the installed PyTorch's, which dnamamba_command.py finds.
if(SKBUILD)
  add_custom_target(wheel_contents DEPENDS _native ${programs})
  install(TARGETS ${programs} DESTINATION dnamamba/bin COMPONENT wheel)
  install(TARGETS _native DESTINATION dnamamba/lib COMPONENT wheel)
  install(DIRECTORY python/dnamamba DESTINATION . COMPONENT wheel PATTERN __pycache__ EXCLUDE)
  install(FILES python/dnamamba_command.py DESTINATION . COMPONENT wheel)
  install(DIRECTORY share DESTINATION dnamamba COMPONENT wheel)
  install(DIRECTORY examples DESTINATION dnamamba COMPONENT wheel USE_SOURCE_PERMISSIONS)
  install(DIRECTORY "${DNAMAMBA_TOOLCHAIN}/libraries/licences" DESTINATION dnamamba COMPONENT wheel)
  file(GLOB nanobind_licence "${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE")
  install(FILES ${nanobind_licence} DESTINATION dnamamba/licences RENAME nanobind COMPONENT wheel)
endif()

if(DNAMAMBA_BUNDLE)
  list(TRANSFORM programs REPLACE ".+" "\"$<TARGET_FILE:\\0>\"" OUTPUT_VARIABLE files)
  list(JOIN files " " files)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${PROJECT_SOURCE_DIR}/scripts/bundle-libraries.sh\"
    \"${DNAMAMBA_LIBTORCH}\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" ${files})")
endif()
