find_package(GTest REQUIRED)
include(GoogleTest)

add_library(dnamamba_test_support STATIC support/files.cpp)
target_link_libraries(dnamamba_test_support PUBLIC io_sources GTest::gmock GTest::gtest_main)

# The tiers, as CTest labels. `gpu` is what needs one. `quick` is the suites below, which take about a minute together
# and call no browser or JVM. `slow` is the rest.
set(quick_suites
  Abundance Ahead Alignments Annotations Artefacts Bases BundledModels Calibration Calls Compressed Conformance Confusion ContigNames Copies
  CopyHints FarMates Fastx Format1 Fragments Genes InputBehaviour JobLimits KmerIndex Lineages Metrics ModelFolder NormalForm
  OverlappingWindows PerBase PieceHints Plumbing
  Published ReadErrors ReferenceGradients Reports Schedule ScoreHistogram Sessions Sharding Sheets Split Taxonomy TaxonScorer Tsv TwoBit
  ThreadedBam TwoPrograms Units Variants Windows WorkSchedule)
list(TRANSFORM quick_suites APPEND ".*")
list(APPEND quick_suites "On/Backbone.*cpu_fp32" "On/Engine.*cpu_fp32" "On/Golden.*cpu_fp32" "On/Heads.*cpu_fp32"
  "On/Mixers.*cpu_fp32" "On/Stepping.*cpu_fp32" "On/Trainer.*cpu_fp32" "*/AVX2_fp32")
list(JOIN quick_suites ":" quick_filter)
set(gpu_filter "*/cuda_*:*OnBothDevices:*OneGpuEach*")
set(slow_filter "-${quick_filter}:${gpu_filter}")

set(most_seconds 600)
if(CMAKE_CROSSCOMPILING)
  set(most_seconds 3600)
endif()

function(dnamamba_tests target)
  add_executable(${target} ${ARGN})
  # The tests' own loops are short, and they compile faster this way.
  target_compile_options(${target} PRIVATE ${DNAMAMBA_WARNINGS} -O0)
  target_link_libraries(${target} PRIVATE dnamamba_test_support reference)
  foreach(tier quick gpu slow)
    gtest_discover_tests(${target} TEST_FILTER "${${tier}_filter}" DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120
      NO_PRETTY_VALUES PROPERTIES TIMEOUT ${most_seconds} LABELS ${tier})
  endforeach()
endfunction()

# Two programs, so that the tests without tensors need not load libtorch.
dnamamba_tests(file_tests
  commands/base_labels_test.cpp
  commands/building_test.cpp
  commands/bundled_models_test.cpp
  commands/classify_test.cpp
  commands/conformance_test.cpp
  commands/contrastive_test.cpp
  commands/experiment_test.cpp
  commands/explain_test.cpp
  commands/faults_test.cpp
  commands/finetune_test.cpp
  commands/format_1_test.cpp
  commands/gene_model_test.cpp
  commands/generate_test.cpp
  commands/inference_test.cpp
  commands/input_behaviour_test.cpp
  commands/installation_test.cpp
  commands/kills_test.cpp
  commands/limits_test.cpp
  commands/outputs_test.cpp
  commands/per_base_test.cpp
  commands/pipeline_test.cpp
  commands/plumbing_test.cpp
  commands/pretrain_recipe_test.cpp
  commands/ranks_test.cpp
  commands/reads_out_test.cpp
  commands/report_readers_test.cpp
  commands/screening_test.cpp
  commands/shards_test.cpp
  commands/table_defaults_test.cpp
  commands/table_splits_test.cpp
  commands/tables_test.cpp
  commands/training_test.cpp
  commands/two_programs_test.cpp
  commands/variants_test.cpp
  commands/watching_test.cpp
  commands/workflows_test.cpp
  io/ahead_test.cpp
  io/alignment_test.cpp
  io/allele_test.cpp
  io/annotation_test.cpp
  io/artefacts_test.cpp
  io/bases_test.cpp
  io/contig_names_test.cpp
  io/copy_hints_test.cpp
  io/fastx_test.cpp
  io/flagged_mates_test.cpp
  io/fragments_test.cpp
  io/job_limits_test.cpp
  io/kmer_index_test.cpp
  io/lineage_test.cpp
  io/read_errors_test.cpp
  io/same_sequence_test.cpp
  io/sheet_test.cpp
  io/split_test.cpp
  io/taxonomy_test.cpp
  io/text_test.cpp
  io/two_bit_test.cpp
  reference/gradients_test.cpp)
target_link_libraries(file_tests PRIVATE fmt::fmt)
add_dependencies(file_tests product old_driver)

add_library(old_driver SHARED support/old_driver.cpp)
set_target_properties(old_driver PROPERTIES
  OUTPUT_NAME cuda VERSION 550.54.15 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/old-driver")

# The tests' shell cannot start another processor's program, so scripts/check-arm.sh puts a script in its place.
if(CMAKE_CROSSCOMPILING)
  set_target_properties(dnamamba PROPERTIES SUFFIX .emulated)
  return()
endif()

dnamamba_tests(tensor_tests
  experiments/puzzles_test.cpp
  kernels/causal_conv_test.cpp
  kernels/huge_arrays_test.cpp
  kernels/gemm_test.cpp
  kernels/projection_test.cpp
  kernels/work_schedule_test.cpp
  kernels/row_kernels_test.cpp
  kernels/selective_scan_test.cpp
  models/backbone_test.cpp
  models/bidirectional_test.cpp
  models/copy_tables_test.cpp
  models/fused_block_test.cpp
  models/golden_test.cpp
  models/heads_test.cpp
  models/kmer_tables_test.cpp
  models/mixers_test.cpp
  models/model_folder_test.cpp
  models/preset_test.cpp
  models/sampler_test.cpp
  models/taxon_scorer_test.cpp
  pipelines/abundance_test.cpp
  pipelines/calls_test.cpp
  pipelines/engine_test.cpp
  pipelines/genes_test.cpp
  pipelines/piece_hints_test.cpp
  pipelines/session_test.cpp
  pipelines/submit_thread_test.cpp
  pipelines/metrics_test.cpp
  pipelines/trainer_test.cpp
  pipelines/training_memory_test.cpp
  support/tensors.cpp)
target_link_libraries(tensor_tests PRIVATE experiments pipelines_classify libtorch PkgConfig::highway TBB::tbb)

if(DNAMAMBA_PYTHON)
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file IN LISTS python_tests)
    cmake_path(GET file STEM name)
    add_test(NAME Python.${name} COMMAND "${Python_EXECUTABLE}" -m pytest -q -rs -p no:cacheprovider "${file}")
    # libtorch's folder is PyTorch as pip installs it.
    set_tests_properties(Python.${name} PROPERTIES TIMEOUT 600 LABELS slow
      ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${DNAMAMBA_LIBTORCH}/..")
  endforeach()
endif()

add_subdirectory(fuzz)
