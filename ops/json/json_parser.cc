// Parses a user's JSON text into a document of bounded depth and size.
#include "ops/json/json_cursor.h"
#include "ops/json/json_extensions.h"
#include "ops/tensor/shape.h"

namespace autoscan {
namespace {

// Deeper nesting could overflow the stack of a recursive traversal.
constexpr size_t kMaxNesting = 32;
// Four tensors of the maximum size, and the rest of their case. A number takes 16 bytes in memory,
// but as few as 2 in a file, so the limit on the file size does not suffice.
constexpr size_t kMaxValueCount = 70'000'000;

// Unlike the library's builder, this one enforces the limits above, and rejects a duplicate key
// instead of keeping its last value.
class DocumentBuilder : public nlohmann::json_sax<Json> {
 public:
  explicit DocumentBuilder(Json& document) : next_value_(&document) {}

  bool null() override { return AddValue(nullptr); }
  bool boolean(bool value) override { return AddValue(value); }
  bool number_integer(int64_t value) override { return AddValue(value); }
  bool number_unsigned(uint64_t value) override { return AddValue(value); }
  bool number_float(double value, const std::string& /*text*/) override { return AddValue(value); }
  bool string(std::string& value) override { return AddValue(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return EnterContainer(Json::object()); }
  bool start_array(size_t /*size*/) override { return EnterContainer(Json::array()); }
  bool end_object() override { return LeaveContainer(); }
  bool end_array() override { return LeaveContainer(); }

  bool key(std::string& key) override {
    const auto [member, is_new] = containers_.back()->emplace(key, nullptr);
    if (!is_new) throw InputError("duplicate key \"{}\" in one object", key.substr(0, 60));
    next_value_ = &*member;
    return true;
  }

  bool parse_error(size_t /*byte_offset*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    const std::string_view message = error.what();
    throw InputError("not valid JSON: {}", message.substr(message.find("] ") + 2, 240));
  }

 private:
  bool AddValue(Json value) {
    if (++value_count_ > kMaxValueCount)
      throw InputError("the document exceeds the limit of {} JSON values", kMaxValueCount);
    if (!containers_.empty() && containers_.back()->is_array()) {
      auto& items = containers_.back()->get_ref<Json::array_t&>();
      if (std::ssize(items) == kMaxElements)
        throw InputError(
            "a list exceeds the limit of {} items, which is the maximum size of a tensor",
            kMaxElements);
      next_value_ = &items.emplace_back();
    }
    *next_value_ = std::move(value);
    return true;
  }

  bool EnterContainer(Json container) {
    if (containers_.size() == kMaxNesting)
      throw InputError("nesting exceeds the limit of {} levels", kMaxNesting);
    AddValue(std::move(container));
    containers_.push_back(next_value_);
    return true;
  }

  bool LeaveContainer() {
    containers_.pop_back();
    return true;
  }

  Json* next_value_;
  std::vector<Json*> containers_;  // The open objects and lists, outermost first.
  size_t value_count_ = 0;
};

Json BuildDocument(std::string_view text, std::string_view nan_replacement) {
  const std::optional<std::string> standard_text = ReplaceJsonExtensions(text, nan_replacement);
  Json document;
  DocumentBuilder builder(document);
  Json::sax_parse(standard_text ? *standard_text : text, &builder, Json::input_format_t::json,
                  /*strict=*/true, /*ignore_comments=*/true);
  return document;
}

}  // namespace

Json ParseJson(std::string_view text, std::string_view source) {
  return WithErrorContext(source, [&] {
    if (text.contains('\0'))
      throw InputError("not UTF-8 text, nor UTF-16 with a byte-order mark; save the file as UTF-8");
    try {
      return BuildDocument(text, R"("nan")");
    } catch (const InputError&) {
      // "nan" is longer than NaN, and shifts the columns. This throws with the true column.
      if (text.contains("NaN")) BuildDocument(text, kNanPlaceholder);
      throw;
    }
  });
}

}  // namespace autoscan
