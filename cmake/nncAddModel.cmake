include(${CMAKE_CURRENT_LIST_DIR}/nncTriple.cmake)

set(NNC_CPU "" CACHE STRING
  "The CPUs that models are compiled for; default: this machine's, or the cross target's oldest")
set(NNC_TARGET "" CACHE STRING "The triple that models are compiled for; default: the compiler's")
option(NNC_SHARED_RUNTIME "Link models that need the runtime with the shared one" OFF)

# nnc_add_model(TARGET MODEL [WEIGHTS FILE] [NAME NAME] [BATCH N] [TRAIN] [CPU CPU...]
#               [MAX SIZE=N...] [EXTERNAL_WEIGHTS FILE] [OPTIONS OPTION...])
#
# Compiles MODEL into TARGET, an executable or a library. TARGET, and whatever links it, can include
# the header, which is named after NAME or else after MODEL's file.
function(nnc_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg TRAIN "WEIGHTS;EXTERNAL_WEIGHTS;NAME;BATCH"
    "CPU;MAX;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "nnc_add_model: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  # An empty list of CPUs, bounds or options is what a project's own variable may well hold.
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES CPU MAX OPTIONS)
  if(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "nnc_add_model: no value for ${arg_KEYWORDS_MISSING_VALUES}")
  endif()

  cmake_path(ABSOLUTE_PATH model NORMALIZE)
  cmake_path(GET model STEM LAST_ONLY name)
  if(DEFINED arg_NAME)
    set(name ${arg_NAME})
  endif()
  if(DEFINED arg_WEIGHTS)
    cmake_path(ABSOLUTE_PATH arg_WEIGHTS NORMALIZE)
  endif()
  if(DEFINED arg_EXTERNAL_WEIGHTS)
    cmake_path(ABSOLUTE_PATH arg_EXTERNAL_WEIGHTS BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
      NORMALIZE)
  endif()
  _nnc_claim_name(${target} ${name})

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/nnc_models/${target})
  set(base ${folder}/${name})
  _nnc_options(options)
  _nnc_attach(${target} ${base} builder)
  # With Make, CMake adds each depfile to a record that it never prunes. A file that is no longer
  # used, and gone, would make every build compile the model.
  set(record ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${builder}.dir/compiler_depend.internal)
  add_custom_command(OUTPUT ${base}.o ${base}.h ${arg_EXTERNAL_WEIGHTS}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${record}
    COMMAND nnc::nnc compile ${model} ${options} -o ${base}.o --depfile ${base}.d
    DEPENDS nnc::nnc ${model} ${arg_WEIGHTS}
    DEPFILE ${base}.d
    COMMENT "Compiling the model ${name} for ${target}"
    VERBATIM)

  # Only the runtime can train a model, or load weights for it.
  string(TOLOWER ${model} lowercase)
  if(arg_TRAIN OR DEFINED arg_EXTERNAL_WEIGHTS
      OR NOT (DEFINED arg_WEIGHTS OR lowercase MATCHES "\\.onnx$"))
    _nnc_link_runtime(${target})
  endif()
endfunction()

function(_nnc_claim_name target name)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "nnc_add_model: there is no target ${target}")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "nnc_add_model: ${target} is an ${type}, which cannot hold a model")
  endif()
  get_target_property(names ${target} NNC_MODELS)
  if(name IN_LIST names)
    message(FATAL_ERROR "nnc_add_model: ${target} has a model ${name} already; give this one a NAME")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY NNC_MODELS ${name})
endfunction()

# Sets `result` to the command-line options for the caller's parsed arguments.
function(_nnc_options result)
  _nnc_cross_triple(arg_TARGET)
  if(NOT DEFINED arg_CPU)
    set(arg_CPU ${NNC_CPU})
  endif()
  list(JOIN arg_CPU , arg_CPU)

  set(options "")
  foreach(keyword IN ITEMS WEIGHTS EXTERNAL_WEIGHTS NAME BATCH TARGET CPU)
    if(NOT "${arg_${keyword}}" STREQUAL "")
      string(TOLOWER --${keyword} flag)
      string(REPLACE _ - flag ${flag})
      list(APPEND options ${flag} ${arg_${keyword}})
    endif()
  endforeach()
  foreach(bound IN LISTS arg_MAX)
    list(APPEND options --max ${bound})
  endforeach()
  if(arg_TRAIN)
    list(APPEND options --train)
  endif()
  set(${result} ${options} ${arg_OPTIONS} PARENT_SCOPE)
endfunction()

# Adds the object and the header that a custom command of this folder writes. Sets `builder` to the
# target that runs the command.
function(_nnc_attach target base builder)
  cmake_path(GET base PARENT_PATH folder)
  target_sources(${target} PRIVATE ${base}.o ${base}.h)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)

  # The language tells CMake how to link a library that has no other source.
  _nnc_language(language)
  set_source_files_properties(${base}.o TARGET_DIRECTORY ${target}
    PROPERTIES EXTERNAL_OBJECT ON LANGUAGE ${language} SKIP_UNITY_BUILD_INCLUSION ON)

  # A target in another folder does not see this one's custom commands.
  set(step ${target})
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    cmake_path(GET base FILENAME name)
    string(MAKE_C_IDENTIFIER nnc_${target}_${name} step)
    add_custom_target(${step} DEPENDS ${base}.o)
    add_dependencies(${target} ${step})
    set_source_files_properties(${base}.o ${base}.h TARGET_DIRECTORY ${target}
      PROPERTIES GENERATED ON)
  endif()
  set(${builder} ${step} PARENT_SCOPE)
endfunction()

function(_nnc_link_runtime target)
  set(runtime nnc::runtime)
  if(NNC_SHARED_RUNTIME)
    set(runtime nnc::runtime_shared)
  endif()
  if(NOT TARGET ${runtime})
    message(STATUS "nnc has no runtime for this machine, so ${target} is linked without it")
    return()
  endif()
  # target_link_libraries would tie the project to one of its two signatures.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${runtime})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${runtime})
endfunction()
