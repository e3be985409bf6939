// Models that read both ways, and the layouts in which others publish their models.
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include "models/format/published.hpp"
#include "models/model_folder.hpp"
#include "tests/support/files.hpp"
#include "tests/support/models.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

models::Config both_ways(models::Config config, bool equivariant = false, bool flips_residual = false) {
  config.bidirectional = true;
  config.equivariant = equivariant;
  config.flips_residual = flips_residual;
  return config;
}

at::Tensor some_tokens(int64_t count, at::Device device) {
  return (at::arange(count).pow(3).remainder(11).remainder(5) + 7).to(device);
}

at::Tensor complemented(const at::Tensor& tokens) {
  return tokens + (tokens >= 7).logical_and(tokens <= 10) * (17 - 2 * tokens);
}

class Bidirectional : public OnBackend {
 protected:
  [[nodiscard]] static double tolerance() { return GetParam().is_bf16() ? 3e-2 : 1e-4; }
};

// Causal models are held to the reference, so this holds the pair to it too.
TEST_P(Bidirectional, ALayerIsTwoCausalOnesInOutputsAndGradients) {
  for (models::Config config : small_configs()) {
    if (config.mlp_width > 0) continue;
    SCOPED_TRACE(config.ssm.dump());
    config.layers = 1;
    const Running both(small_model(both_ways(config)), GetParam());
    models::NamedTensors weights;
    for (const auto& parameter : both.parameters()) weights[parameter.name] = parameter.value;
    const auto stored_name = [&](const std::string& name, bool backward) {
      const size_t at = name.find("mixer.");
      const std::string own = at == std::string::npos ? name : std::string(name).replace(at, 6, "mixer_rev.");
      return backward && weights.contains(own) ? own : name;
    };
    const auto causal = [&](bool backward) {
      const models::WeightSource source = [&](const models::ParameterSpec& spec) {
        models::Array values = models::host_floats(spec.shape);
        as_tensor(values).view(spec.shape).copy_(weights.at(stored_name(spec.name, backward)).detach());
        return values;
      };
      return Running({config, source}, GetParam());
    };
    const std::array<Running, 2> one_way{causal(false), causal(true)};
    const auto residual = [&](const Running& model, const at::Tensor& tokens, int64_t layers) {
      return model.features(tokens, {}, layers);
    };

    const at::Tensor tokens = some_tokens(60, GetParam().device), gradient = random({60, config.width});
    models::Tensors parts;
    for (const at::Tensor& part : tokens.split_with_sizes({41, 1, 18}))
      parts.push_back(residual(one_way[0], part, 1) + residual(one_way[1], part.flip(0), 1).flip(0) -
                      residual(one_way[0], part, 0));
    const at::Tensor expected = at::cat(parts), actual = both.features(tokens, {{41}, {1}, {18}}, 1);
    EXPECT_LT(relative_error(actual, expected), tolerance());
    (expected * gradient).sum().backward();
    (actual * gradient).sum().backward();
    models::NamedTensors gradients;
    for (const bool backward : {false, true}) {
      for (const auto& [name, value, role] : one_way[backward ? 1 : 0].parameters()) {
        at::Tensor& sum = gradients[stored_name(name, backward)];
        if (value.grad().defined()) sum = sum.defined() ? sum + value.grad() : value.grad();
      }
    }
    for (const auto& [name, sum] : gradients) {
      if (!sum.defined()) continue;
      EXPECT_LT(relative_error(weights.at(name).grad(), sum), tolerance()) << name;
    }
  }
}

// With one layer's mixer silenced, the other is a causal layer that reads its own way.
TEST_P(Bidirectional, AlternatingLayersAreCausalOnesThatTakeTurns) {
  const at::Tensor tokens = some_tokens(60, GetParam().device), gradient = random({60, 64});
  for (const auto& [layers, heard] : {std::pair{2, 0}, {2, 1}, {3, 1}, {3, 2}}) {
    const models::Config causal{
        .layers = layers, .width = 64, .ssm = {{"layer", "Mamba2"}, {"headdim", 32}, {"d_state", 64}}};
    models::Config alternating = both_ways(causal);
    alternating.alternating = true;
    const auto silenced = [&, own = "layers." + std::to_string(heard)](const models::Config& config) {
      models::Model model = small_model(config);
      for (const models::Parameter& parameter : model.parameters()) {
        if (parameter.name.ends_with("out_proj.weight") && parameter.name.find(own) == std::string::npos)
          tensor_of(parameter).zero_();
      }
      return model;
    };
    const Running turning(silenced(alternating), GetParam()), plain(silenced(causal), GetParam());
    models::Tensors parts;
    for (const at::Tensor& part : tokens.split_with_sizes({41, 1, 18}))
      parts.push_back(heard % 2 == 0 ? plain.features(part) : plain.features(part.flip(0)).flip(0));
    const at::Tensor expected = at::cat(parts), actual = turning.features(tokens, {{41}, {1}, {18}});
    EXPECT_LT(relative_error(actual, expected), tolerance());
    (expected * gradient).sum().backward();
    (actual * gradient).sum().backward();
    for (size_t i = 0; i < plain.parameters().size(); ++i) {
      const auto& [name, value, role] = plain.parameters()[i];
      if (name != models::kEmbedding && name.find("layers." + std::to_string(heard)) == std::string::npos) continue;
      EXPECT_LT(relative_error(turning.parameters()[i].value.grad(), value.grad()), 3 * tolerance()) << name;
    }
    const c10::NoGradGuard inference;
    EXPECT_LT(relative_error(turning.features(tokens, {{41}, {1}, {18}}), expected), tolerance());
  }
}

// Training mirrors the rows, where a GPU's inference reads them backwards. The long sequence is cut.
TEST_P(Bidirectional, InferenceAgreesWithTrainingOnLongSequences) {
  if (GetParam().device.is_cpu()) GTEST_SKIP() << "only a GPU reads backwards";
  const at::Tensor tokens = (random({9100}).abs() * 1000).to(at::kLong).remainder(4) + 7;
  const std::vector<kernels::Sequence> sequences{{41}, {9001}, {1}, {57}};
  for (const io::Json& ssm : {io::Json::object(), io::Json{{"layer", "Mamba2"}, {"headdim", 32}, {"d_state", 64}},
                              io::Json{{"layer", "Mamba3"}, {"headdim", 64}, {"d_state", 64}}}) {
    for (const auto& [width, alternating, mlp_width] :
         {std::tuple{64, false, 0}, {256, false, 0}, {128, true, 0}, {64, true, 32}}) {
      SCOPED_TRACE(ssm.dump() + " at " + std::to_string(width));
      models::Config config = both_ways({.layers = 4, .width = width, .ssm = ssm});
      config.alternating = alternating;
      config.mlp_width = mlp_width;
      const Running model(small_model(config), GetParam());
      const at::Tensor expected = model.features(tokens, sequences).detach();
      const c10::NoGradGuard inference;
      const at::Tensor errors = (model.features(tokens, sequences) - expected).norm(2, 1) / expected.norm(2, 1);
      EXPECT_LT(errors.mean().item<double>(), tolerance());
      EXPECT_LT(errors.max().item<double>(), 5 * tolerance());
    }
  }
}

TEST_P(Bidirectional, AReverseComplementGivesExactlyTheMirroredResult) {
  const c10::NoGradGuard inference;
  const at::Tensor tokens = some_tokens(50, GetParam().device),
                   complements = complemented(at::arange(16).to(GetParam().device));
  for (const auto& [layers, turns] : {std::pair{2, false}, {2, true}, {3, true}}) {
    const Running model(small_model(both_ways({.layers = layers, .width = 64}, true, turns)), GetParam());
    const at::Tensor given = model.features(tokens);
    const at::Tensor other = model.features(complemented(tokens.flip(0))).flip(0);
    EXPECT_TRUE(model.hidden(given).equal(model.hidden(other)));
    EXPECT_LT(relative_error(model.logits(other).index_select(1, complements), model.logits(given)), 1e-5);
    EXPECT_GT(relative_error(model.logits(other), model.logits(given)), 0.1);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Bidirectional, testing::ValuesIn(devices()), testing::PrintToStringParamName());

class Published : public InFolder {
 protected:
  template <class Rename>
  void publish(const models::Model& model, const io::Json& config, const Rename& rename,
               models::NamedTensors tensors = {}) const {
    for (const models::Parameter& parameter : model.parameters())
      tensors.emplace(rename(parameter.name), tensor_of(parameter));
    models::save_tensors(path("model.safetensors"), tensors);
    write("config.json", config.dump());
  }

  // Also once it is saved as ours.
  void expect_same_logits(const models::Model& model) const {
    const auto logits = [](const models::Model& of) {
      const models::PreparedModel prepared(of, devices()[0].arena(), kernels::Precision::fp32);
      const models::Layout layout = prepared.layout(std::vector<kernels::Sequence>{{30}});
      models::State state;
      const models::Array features =
          prepared.features(as_array(some_tokens(30, at::kCPU).to(at::kByte)), layout, state);
      return as_tensor(prepared.apply(models::HeadKind::language, features, layout)).slice(1, 7, 12);
    };
    const models::Model loaded = models::load_model(path(""));
    EXPECT_TRUE(logits(loaded).equal(logits(model)));
    std::filesystem::create_directory(path("ours"));
    models::save_model(loaded, path("ours"), kernels::Precision::fp32);
    EXPECT_TRUE(logits(models::load_model(path("ours"))).equal(logits(model)));
  }

  [[nodiscard]] std::string load_error() const {
    return error_of([&] { models::load_model(path("")); });
  }

  static std::string replaced(std::string text, const std::string& part, const std::string& by) {
    const size_t at = text.find(part);
    return at == std::string::npos ? text : text.replace(at, part.size(), by);
  }
};

TEST_F(Published, TransformersLayoutWithItsOwnTokens) {
  const models::Model model = small_model({.layers = 2, .width = 21, .ssm = {{"d_state", 3}, {"dt_rank", 5}}});
  io::Json config{{"model_type", "mamba"}, {"hidden_size", 21},   {"num_hidden_layers", 2},
                  {"state_size", 3},       {"time_step_rank", 5}, {"vocab_size", 32}};
  const at::Tensor table = tensor_of(model.parameters()[0]);
  const auto rename = [](const std::string& name) { return replaced(name, "embedding.", "embeddings."); };
  const models::NamedTensors embedding{{"backbone.embeddings.weight", at::cat({table * 2, table.flip(0)})}};
  publish(model, config, rename, embedding);
  EXPECT_THAT(load_error(), HasSubstr("needs the model's tokenizer.json"));
  write("tokenizer.json", R"({"model": {"vocab": {"a": 0, "A": 24, "C": 23, "G": 22, "T": 21, "[UNK]": 20}}})");
  expect_same_logits(model);
  // What we saved has our rows, whatever tokenizer is put beside it.
  std::filesystem::copy(path("tokenizer.json"), path("ours"));
  expect_same_logits(model);
  write("tokenizer.json", R"({"model": {"vocab": {"A": 32, "C": 23, "G": 22, "T": 21, "N": 20}}})");
  EXPECT_THAT(load_error(), HasSubstr("no row for token 32"));
  config["layer_norm_epsilon"] = 1e-6;
  publish(model, config, rename, embedding);
  EXPECT_THAT(load_error(), HasSubstr("layer_norm_epsilon is 1e-06"));
}

TEST_F(Published, BothCaduceusLayouts) {
  for (const bool ps : {false, true}) {
    const models::Model model = small_model(both_ways({.layers = 2, .width = 21}, ps, ps));
    const std::string mixer = ps ? ".mixer.submodule." : ".mixer.";
    const auto rename = [&](std::string name) {
      name = replaced(name, "embedding.", ps ? "embeddings.word_embeddings.embedding." : "embeddings.word_embeddings.");
      return "caduceus." +
             replaced(replaced(name, ".mixer.", mixer + "mamba_fwd."), ".mixer_rev.", mixer + "mamba_rev.");
    };
    const io::Json config{{"model_type", "caduceus"}, {"d_model", 21}, {"n_layer", 2},
                          {"vocab_size", 16},         {"rcps", ps},    {"ssm_cfg", nullptr}};
    publish(model, config, rename);
    expect_same_logits(model);
    // A tied tensor that differs from its twin belongs to another model.
    publish(model, config, rename, {{"lm_head.weight", tensor_of(model.parameters()[0]) + 1}});
    EXPECT_THAT(load_error(), HasSubstr("cannot run a model with tensor lm_head.weight"));
  }
}

TEST_F(Published, ACaduceusHasTheContextThatItsFilesShow) {
  const auto context = [&](int64_t layers, const io::Json& more = io::Json::object()) {
    io::Json config{{"model_type", "caduceus"}, {"d_model", 8}, {"n_layer", layers}, {"vocab_size", 16}};
    config.update(more);
    return models::Dialect(config, path("config.json")).context();
  };
  EXPECT_EQ(context(16), 131072);
  write("tokenizer_config.json", R"({"model_max_length": 1000000000000000019884624838656})");
  write("tokenizer.json", R"({"model": {"vocab": {"[MASK]": 3, "A": 7, "C": 8, "G": 9, "T": 10, "N": 11}}})");
  EXPECT_EQ(context(16), 131072);
  EXPECT_EQ(context(4), 1024);
  EXPECT_EQ(context(16, {{"_name_or_path", "caduceus-ph_seqlen-1k_d_model-256"}}), 1024);
  write("tokenizer.json", R"({"model": {"vocab": {"[MASK]": 1, "[UNK]": 2, "a": 3, "c": 4, "g": 5, "t": 6}}})");
  EXPECT_EQ(context(20), 512);
  write("tokenizer_config.json", R"({"model_max_length": 2048})");
  EXPECT_EQ(context(16), 2048);
}

TEST_F(Published, PlantCad2IsKnownByItsTensors) {
  const models::Model model =
      small_model(both_ways({.layers = 1, .width = 32, .ssm = {{"layer", "Mamba2"}, {"d_state", 8}}}, true, true));
  const auto rename = [](std::string name) {
    name = replaced(name, "embedding.", "embeddings.word_embeddings.embedding.");
    return "caduceus." + replaced(replaced(name, ".mixer.", ".mixer.submodule.mamba_fwd."), ".mixer_rev.",
                                  ".mixer.submodule.mamba_rev.");
  };
  const io::Json ssm{{"bias", false},         {"conv_bias", true}, {"d_conv", 4},     {"d_state", 8},
                     {"dt_init_floor", 1e-4}, {"dt_max", 0.1},     {"dt_min", 0.001}, {"expand", 2}};
  const at::Tensor rows = tensor_of(model.parameters()[0]).index_select(0, at::tensor({0, 3, 11, 7, 8, 9, 10, 0}));
  publish(model,
          {{"model_type", "caduceus"},
           {"d_model", 32},
           {"n_layer", 1},
           {"vocab_size", 8},
           {"rcps", true},
           {"ssm_cfg", ssm}},
          rename, {{rename(models::kEmbedding), rows}});
  write("tokenizer.json", R"({"model": {"vocab": {"[MASK]": 1, "[UNK]": 2, "a": 3, "c": 4, "g": 5, "t": 6}}})");
  expect_same_logits(model);
  EXPECT_EQ(models::load_model(path("")).card.context, 8192);
}

TEST_F(Published, Mamba3MayStateItsDefaultsButNoOthers) {
  const models::Model model = small_model(small_configs()[3]);
  io::Json config = model.config.to_json();
  config["ssm_cfg"].update({{"ngroups", 1},
                            {"dt_min", 0.001},
                            {"dt_max", 0.1},
                            {"dt_init_floor", 1e-4},
                            {"A_floor", 1e-4},
                            {"chunk_size", 64},
                            {"is_mimo", false},
                            {"is_outproj_norm", false}});
  publish(model, config, std::identity());
  expect_same_logits(model);
  config["ssm_cfg"]["A_floor"] = 0.01;
  publish(model, config, std::identity());
  EXPECT_THAT(load_error(), HasSubstr("A_floor is 0.01"));
}

TEST_F(Published, APickleIsNeverOpened) {
  write("config.json", R"({"d_model": 8, "n_layer": 1, "vocab_size": 12})");
  write("pytorch_model.bin", "");
  EXPECT_THAT(load_error(), HasSubstr("its weights are a pickle"));
}

}  // namespace
}  // namespace dnamamba::test
