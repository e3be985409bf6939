set(DNAMAMBA_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)

# What all of the product's targets share. Includes are spelt from the project's root.
function(dnamamba_target target)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${DNAMAMBA_WARNINGS}>")
  # ARM's char is unsigned, and a file's bytes must be read as they are on x86-64.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fsigned-char>)
  endif()
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${DNAMAMBA_WERROR})
endfunction()

set(DNAMAMBA_FOLDER_LIST "${PROJECT_BINARY_DIR}/folders.txt")
file(WRITE "${DNAMAMBA_FOLDER_LIST}" "")

# Makes the source files of one folder a library, named by its path: io/base becomes io_base.
#
#   USES     the folders that it may include, with all that those use. They must be declared already, so no cycle can form.
#   LINKS    outside libraries. Only a folder that lists libtorch may include its headers.
#   WITHOUT  source files to leave out.
#   PROGRAM  makes it a program of that name instead.
#   COLD     says that a run spends next to no time in it, so it is optimised less and builds sooner.
#
# scripts/check-includes.sh holds the includes to these lists.
function(dnamamba_folder path)
  cmake_parse_arguments(PARSE_ARGV 1 folder "COLD" "PROGRAM" "USES;LINKS;WITHOUT")
  string(REPLACE "/" "_" target "${path}")
  set(patterns *.cpp)
  if(DNAMAMBA_WITH_CUDA)
    list(APPEND patterns *.cu)
  endif()
  list(TRANSFORM patterns PREPEND "${PROJECT_SOURCE_DIR}/${path}/")
  list(TRANSFORM folder_WITHOUT PREPEND "${PROJECT_SOURCE_DIR}/${path}/")
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(REMOVE_ITEM sources ${folder_WITHOUT})

  if(sources)
    if(folder_PROGRAM)
      set(target ${folder_PROGRAM})
      add_executable(${target} ${sources})
    else()
      add_library(${target} STATIC ${sources})
    endif()
    dnamamba_target(${target})
    if(folder_COLD)
      target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
    endif()
    # libtorch's headers bring their own fmt.
    if(NOT libtorch IN_LIST folder_LINKS)
      list(APPEND folder_LINKS fmt::fmt)
    endif()
    target_link_libraries(${target} PRIVATE ${folder_LINKS})
    set(scope PUBLIC)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()

  set(allowed ${path})
  foreach(used IN LISTS folder_USES)
    string(REPLACE "/" "_" used_target "${used}")
    if(NOT TARGET ${used_target})
      message(FATAL_ERROR "${path} uses ${used}, which must be declared before it.")
    endif()
    target_link_libraries(${target} ${scope} ${used_target})
    get_target_property(below ${used_target} DNAMAMBA_FOLDERS)
    list(APPEND allowed ${below})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${target} PROPERTIES DNAMAMBA_FOLDERS "${allowed}")
  if(libtorch IN_LIST folder_LINKS)
    list(APPEND allowed libtorch)
  endif()
  list(JOIN allowed " " line)
  file(APPEND "${DNAMAMBA_FOLDER_LIST}" "${line}\n")
endfunction()

# Stops if the target links that library, directly or through any other.
function(dnamamba_refuse_link target library)
  set(waiting ${target})
  set(seen)
  while(waiting)
    list(POP_FRONT waiting next)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" next "${next}")
    if(next MATCHES "${library}")
      message(FATAL_ERROR "${target} must not link ${library}.")
    endif()
    if(TARGET "${next}" AND NOT next IN_LIST seen)
      list(APPEND seen ${next})
      foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
        get_property(linked TARGET ${next} PROPERTY ${property})
        list(APPEND waiting ${linked})
      endforeach()
    endif()
  endwhile()
endfunction()
