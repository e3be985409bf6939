#include "models/model_folder.hpp"

#include <ATen/ops/tensor.h>

#include "tests/support/files.hpp"
#include "tests/support/models.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class ModelFolder : public InFolder {
 protected:
  void SetUp() override {
    model_.set_head({"a", "<script>\"b\""}, models::fresh_weights(1));
    model_.card.context = 77;
    model_.card.pool = models::Pool::last;
    models::save_model(model_, path(""), kernels::Precision::fp32);
  }

  [[nodiscard]] std::string load_error() const {
    return error_of([&] { models::load_model(path("")); });
  }

  void edit_json(const std::string& name, const std::string& pointer, const io::Json& value) const {
    io::Json json = io::read_json(path(name));
    json[io::Json::json_pointer(pointer)] = value;
    write(name, json.dump());
  }

  void remove_card() const { std::filesystem::remove(path("dnamamba.json")); }

  models::Model model_ = small_model();
};

TEST_F(ModelFolder, GivesBackWhatWasSaved) {
  for (const auto precision : {kernels::Precision::fp32, kernels::Precision::bf16}) {
    models::save_model(model_, path(""), precision);
    const models::Model loaded = models::load_model(path(""));
    EXPECT_EQ(loaded.card.classes, model_.card.classes);
    EXPECT_EQ(loaded.card.context, 77);
    EXPECT_EQ(loaded.card.pool, models::Pool::last);
    const auto before = model_.parameters(), after = loaded.parameters();
    ASSERT_EQ(after.size(), before.size());
    for (size_t i = 0; i < before.size(); ++i) {
      const auto stored =
          before[i].role == models::Role::matrix && precision == kernels::Precision::bf16 ? at::kBFloat16 : at::kFloat;
      EXPECT_TRUE(tensor_of(after[i]).equal(tensor_of(before[i]).to(stored).to(at::kFloat))) << before[i].name;
    }
  }
}

TEST_F(ModelFolder, HasTheTensorsAndSettingsOfMambaSsm) {
  const auto golden = outside_data("golden/mamba1");
  if (golden.empty()) GTEST_SKIP() << "no golden models: set DNAMAMBA_TEST_DATA";
  models::save_model(models::load_model(golden), path(""), kernels::Precision::fp32);
  const io::SafetensorsFile ours(path("model.safetensors")), theirs(golden / "model.safetensors");
  for (const auto& [name, array] : theirs.arrays()) {
    EXPECT_EQ(ours.arrays().at(name).shape, array.shape) << name;
    EXPECT_TRUE(ours.arrays().at(name).bytes == array.bytes) << name;
  }
  EXPECT_EQ(nlohmann::json::parse(read("config.json")),
            nlohmann::json::parse(io::read_json(golden / "config.json").dump()));
}

TEST_F(ModelFolder, RefusesAlteredAndTruncatedFiles) {
  for (const std::string name : {"model.safetensors", "head.safetensors"}) {
    const std::string bytes = read(name);
    std::string altered = bytes;
    ++altered.back();
    write(name, altered);
    EXPECT_THAT(load_error(), HasSubstr(name + ": its checksum"));
    for (const size_t size : {size_t{3}, size_t{40}, bytes.size() - 1}) {
      write(name, bytes.substr(0, size));
      EXPECT_THAT(load_error(), HasSubstr(name + ": it is truncated"));
    }
    write(name, "<html>404 Not Found</html>");
    EXPECT_THAT(load_error(), HasSubstr("not a safetensors file"));
    write(name, bytes);
  }
  edit_json("config.json", "/n_layer", 1);
  EXPECT_THAT(load_error(), HasSubstr("config.json: its checksum"));
}

TEST_F(ModelFolder, RefusesANewerFormat) {
  edit_json("dnamamba.json", "/format_version", 3);
  EXPECT_THAT(load_error(), HasSubstr("install a newer dnamamba"));
}

TEST_F(ModelFolder, RefusesWhatItWouldComputeWrongly) {
  remove_card();
  EXPECT_THAT(load_error(), HasSubstr("dnamamba.json: it is missing"));
  std::filesystem::remove(path("head.safetensors"));
  EXPECT_EQ(load_error(), "no error");
  const std::string config = read("config.json");
  const std::vector<std::tuple<std::string, io::Json, std::string>> edits{
      {"/n_layer", 1, "cannot run a model with tensor backbone.layers.1"},
      {"/n_layer", 3, "no tensor backbone.layers.2"},
      {"/n_layer", 1000000000, "n_layer is 1000000000"},
      {"/d_model", 4096, "has shape [16, 21]"},
      {"/vocab_size", 50277, "vocab_size is 50277"},
      {"/rms_norm", false, "rms_norm is false"},
      {"/ssm_cfg/layer", "RWKV", "layers of type \"RWKV\""},
      {"/attn_layer_idx", io::Json::array({2}), "attn_layer_idx must list"},
      {"/ssm_cfg", {{"layer", "Mamba2"}, {"norm_before_gate", true}}, "norm_before_gate is true"},
      {"/ssm_cfg/headdim", 8, "sets headdim"},
      {"/ssm_cfg/d_state", "many", "d_state is \"many\""}};
  for (const auto& [pointer, value, message] : edits) {
    edit_json("config.json", pointer, value);
    EXPECT_THAT(load_error(), HasSubstr(message));
    write("config.json", config);
  }
}

TEST_F(ModelFolder, RefusesTensorsThatShareTheirBytes) {
  const io::Json tensor{{"dtype", "F32"}, {"shape", {250}}, {"data_offsets", {0, 1000}}};
  std::string header = io::Json{{"a", tensor}, {"b", tensor}}.dump();
  header.resize(200, ' ');
  write("model.safetensors",
        static_cast<char>(header.size()) + std::string(7, '\0') + header + std::string(1000, '\0'));
  EXPECT_THAT(load_error(), HasSubstr("tensors overlap"));
}

TEST_F(ModelFolder, RefusesWeightsThatAreNotNumbers) {
  tensor_of(model_.parameters().back()).fill_(NAN);
  models::save_model(model_, path(""), kernels::Precision::fp32);
  EXPECT_THAT(load_error(), HasSubstr("head.bias holds NaN"));
}

TEST_F(ModelFolder, ReadsEveryTypeOfNumber) {
  const at::Tensor values = at::tensor({0.F, 1.F, 3.F, 200.F, 0.375F, -3e-6F});
  for (const auto& [name, type] : {std::pair{"F64", at::kDouble},
                                   {"F16", at::kHalf},
                                   {"BF16", at::kBFloat16},
                                   {"I64", at::kLong},
                                   {"I32", at::kInt},
                                   {"U8", at::kByte}}) {
    const at::Tensor stored = values.to(type);
    io::write_safetensors(path(name),
                          {{"x", {name, {6}, {static_cast<const char*>(stored.data_ptr()), stored.nbytes()}}}});
    EXPECT_TRUE(models::load_tensor(io::SafetensorsFile(path(name)), "x", {6}).equal(stored.to(at::kFloat))) << name;
  }
}

TEST_F(ModelFolder, AnUnfinishedRunMeansItsNewestCheckpoint) {
  succeed("mkdir -p run/checkpoints/{step-9,step-10,partial}");
  EXPECT_EQ(models::find_model(path("run")), path("run/checkpoints/step-10"));
  succeed("cp *.json run");
  EXPECT_EQ(models::find_model(path("run")), path("run"));
}

}  // namespace
}  // namespace dnamamba::test
