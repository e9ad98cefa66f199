// A recursive descent parser for Python's grammar of conditions, arithmetic and comprehensions.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <utility>

#include "ops/base/error.h"
#include "ops/expression/ast.h"

namespace autoscan {
namespace {

using Kind = AstNode::Kind;
using Operators = std::initializer_list<std::pair<std::string_view, Kind>>;

constexpr size_t kMaxLength = 10000;
constexpr size_t kMaxNesting = 32;
constexpr size_t kMaxDepth = 200;
constexpr std::string_view kEscapeLetters = R"(\"'nrt)";
constexpr std::string_view kEscapedCharacters = "\\\"'\n\r\t";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsIdentifierCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

AstNode MakeLiteral(Value value) { return {.literal = std::move(value)}; }

class Parser {
 public:
  Parser(std::string_view text, const SymbolTable& symbols) : text_(text), symbols_(symbols) {}

  AstNode Parse() {
    AstNode node = ParseConditional();
    SkipWhitespace();
    if (offset_ != text_.size()) {
      Fail(IsNextToken("=")   ? "write == to compare"
           : IsNextToken("&") ? "write \"and\" instead of &&"
           : IsNextToken("|") ? "write \"or\" instead of ||"
                              : "expected an operator or the end of the expression");
    }
    ResolveNames(node);
    return node;
  }

 private:
  [[noreturn]] void Fail(std::string_view cause) const {
    throw InputError("column {}: {}", offset_ + 1, cause);
  }

  void SkipWhitespace() {
    while (offset_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[offset_])) != 0)
      ++offset_;
  }

  bool IsNextToken(std::string_view token) {
    SkipWhitespace();
    const std::string_view remaining_text = text_.substr(offset_);
    if (!remaining_text.starts_with(token)) return false;
    return !IsIdentifierCharacter(token.back()) || remaining_text.size() == token.size() ||
           !IsIdentifierCharacter(remaining_text[token.size()]);
  }

  bool AcceptToken(std::string_view token) {
    if (!IsNextToken(token)) return false;
    offset_ += token.size();
    return true;
  }

  void ExpectToken(std::string_view token) {
    if (!AcceptToken(token)) Fail(fmt::format("expected \"{}\"", token));
  }

  std::optional<Kind> AcceptOperator(Operators operators) {
    for (const auto& [token, kind] : operators) {
      if (AcceptToken(token)) return kind;
    }
    return std::nullopt;
  }

  std::string_view ParseIdentifier() {
    SkipWhitespace();
    const size_t start = offset_;
    while (offset_ < text_.size() && IsIdentifierCharacter(text_[offset_])) ++offset_;
    if (offset_ == start) Fail("expected a name or a value");
    return text_.substr(start, offset_ - start);
  }

  AstNode MakeNodeFromList(Kind kind, std::vector<AstNode> operands) {
    AstNode node{.kind = kind, .operands = std::move(operands)};
    for (const AstNode& operand : node.operands)
      node.depth = std::max(node.depth, operand.depth + 1);
    if (node.depth > kMaxDepth)
      Fail(fmt::format("the expression exceeds the limit of {} chained operations", kMaxDepth));
    return node;
  }

  template <typename... Nodes>
  AstNode MakeNode(Kind kind, Nodes... nodes) {
    std::vector<AstNode> operands;
    (operands.push_back(std::move(nodes)), ...);
    return MakeNodeFromList(kind, std::move(operands));
  }

  AstNode ParseNested(AstNode (Parser::*rule)()) {
    if (++nesting_depth_ > kMaxNesting)
      Fail(fmt::format("the expression exceeds the limit of {} levels of nesting", kMaxNesting));
    AstNode node = (this->*rule)();
    --nesting_depth_;
    return node;
  }

  AstNode ParseLeftAssociative(Operators operators, AstNode (Parser::*rule)()) {
    AstNode left = (this->*rule)();
    while (const auto kind = AcceptOperator(operators)) {
      left = MakeNode(*kind, std::move(left), (this->*rule)());
    }
    return left;
  }

  AstNode ParseSubexpression() { return ParseNested(&Parser::ParseConditional); }

  AstNode ParseConditional() {
    AstNode then_branch = ParseDisjunction();
    if (!AcceptToken("if")) return then_branch;
    AstNode condition = ParseDisjunction();
    ExpectToken("else");
    return MakeNode(Kind::kIf, std::move(condition), std::move(then_branch), ParseSubexpression());
  }

  AstNode ParseDisjunction() {
    return ParseLeftAssociative({{"or", Kind::kOr}}, &Parser::ParseConjunction);
  }
  AstNode ParseConjunction() {
    return ParseLeftAssociative({{"and", Kind::kAnd}}, &Parser::ParseNegation);
  }
  AstNode ParseNegation() {
    return AcceptToken("not") ? MakeNode(Kind::kNot, ParseNested(&Parser::ParseNegation))
                              : ParseComparison();
  }

  AstNode ParseComparison() {
    AstNode left = ParseSum();
    if (AcceptToken("not")) {
      ExpectToken("in");
      return MakeNode(Kind::kNot, MakeNode(Kind::kIn, std::move(left), ParseSum()));
    }
    const Operators comparisons = {{"==", Kind::kEqual},     {"!=", Kind::kNotEqual},
                                   {"<=", Kind::kLessEqual}, {">=", Kind::kGreaterEqual},
                                   {"<", Kind::kLess},       {">", Kind::kGreater},
                                   {"in", Kind::kIn}};
    const auto kind = AcceptOperator(comparisons);
    if (!kind) return left;
    AstNode comparison = MakeNode(*kind, std::move(left), ParseSum());
    if (AcceptOperator(comparisons)) Fail("comparisons do not chain; combine them with \"and\"");
    return comparison;
  }

  AstNode ParseSum() {
    return ParseLeftAssociative({{"+", Kind::kAdd}, {"-", Kind::kSubtract}}, &Parser::ParseProduct);
  }

  AstNode ParseProduct() {
    return ParseLeftAssociative({{"*", Kind::kMultiply},
                                 {"//", Kind::kFloorDivide},
                                 {"/", Kind::kDivide},
                                 {"%", Kind::kModulo}},
                                &Parser::ParseUnaryMinus);
  }

  AstNode ParseUnaryMinus() {
    if (!AcceptToken("-")) return ParseSubscripts();
    AstNode operand = ParseNested(&Parser::ParseUnaryMinus);
    // 0 - 0.0 is +0.0.
    if (operand.literal.is_number() && !operand.literal.is_integer() && operand.literal.real() == 0)
      return MakeLiteral(-operand.literal.real());
    return MakeNode(Kind::kSubtract, MakeLiteral(0), std::move(operand));
  }

  AstNode ParseSubscripts() {
    AstNode node = ParsePrimary();
    while (AcceptToken("[")) {
      AstNode first = IsNextToken(":") ? MakeLiteral({}) : ParseSubexpression();
      if (AcceptToken(":")) {
        node = MakeNode(Kind::kSlice, std::move(node), std::move(first),
                        IsNextToken("]") ? MakeLiteral({}) : ParseSubexpression());
      } else {
        node = MakeNode(Kind::kIndex, std::move(node), std::move(first));
      }
      ExpectToken("]");
    }
    return node;
  }

  AstNode ParsePrimary() {
    if (AcceptToken("(")) {
      AstNode node = ParseSubexpression();
      ExpectToken(")");
      return node;
    }
    if (AcceptToken("[")) return ParseListOrComprehension();
    if (IsNextToken("\"") || IsNextToken("'")) return ParseString(/*has_escapes=*/false);
    if (IsNextToken("b\"") || IsNextToken("b'")) return ParseString(/*has_escapes=*/true);
    if (offset_ < text_.size() && IsDigit(text_[offset_])) return ParseNumber();
    const size_t start = offset_;
    const std::string_view identifier = ParseIdentifier();
    if (EqualsIgnoreCase(identifier, "true")) return MakeLiteral(true);
    if (EqualsIgnoreCase(identifier, "false")) return MakeLiteral(false);
    if (EqualsIgnoreCase(identifier, "null")) return MakeLiteral({});
    if (AcceptToken("(")) return ParseCall(identifier, start);
    // A comprehension declares its variables after their use, so ResolveNames runs after parsing.
    return {.kind = Kind::kName, .literal = identifier, .index = start};
  }

  // Only a literal with the prefix b has escape sequences. In others, a backslash is literal.
  AstNode ParseString(bool has_escapes) {
    const size_t start = offset_;
    offset_ += has_escapes ? 1 : 0;
    const char quote = text_[offset_++];
    std::string content;
    while (offset_ < text_.size() && text_[offset_] != quote)
      content += has_escapes && text_[offset_] == '\\' ? ParseEscapeSequence() : text_[offset_++];
    if (offset_++ == text_.size()) {
      offset_ = start;
      Fail("unterminated string literal");
    }
    return {.literal = std::move(content), .column = static_cast<uint32_t>(start + 1)};
  }

  char ParseEscapeSequence() {
    const std::string_view sequence = text_.substr(offset_ + 1, 3);
    const size_t index =
        sequence.empty() ? std::string_view::npos : kEscapeLetters.find(sequence[0]);
    if (index != std::string_view::npos) {
      offset_ += 2;
      return kEscapedCharacters[index];
    }
    uint8_t byte = 0;
    const char* const end = sequence.data() + sequence.size();
    if (sequence.size() != 3 || sequence[0] != 'x' ||
        std::from_chars(&sequence[1], end, byte, 16).ptr != end)
      Fail(
          R"(invalid escape sequence; expected \\, \", \', \n, \r, \t or \x and 2 hexadecimal digits)");
    offset_ += 4;
    return static_cast<char>(byte);
  }

  AstNode ParseNumber() {
    const char* const start = text_.data() + offset_;
    const char* const end = text_.data() + text_.size();
    double real = 0;
    int64_t integer = 0;
    const auto real_result = std::from_chars(start, end, real);
    const auto integer_result = std::from_chars(start, end, integer);
    if (real_result.ec != std::errc()) Fail("the number is outside the range of f64");
    offset_ += real_result.ptr - start;
    const bool is_integer =
        integer_result.ptr == real_result.ptr && integer_result.ec == std::errc();
    return MakeLiteral(is_integer ? Value(integer) : Value(real));
  }

  std::vector<AstNode> ParseRemainingItems(std::vector<AstNode> items,
                                           std::string_view closing_token) {
    while (!AcceptToken(closing_token)) {
      if (!items.empty() && !AcceptToken(","))
        Fail(fmt::format(R"(expected "," or "{}")", closing_token));
      items.push_back(ParseSubexpression());
    }
    return items;
  }

  AstNode ParseListOrComprehension() {
    std::vector<AstNode> items;
    if (!IsNextToken("]")) items.push_back(ParseSubexpression());
    if (items.empty() || !AcceptToken("for"))
      return MakeNodeFromList(Kind::kList, ParseRemainingItems(std::move(items), "]"));
    Value::List variables = {ParseIdentifier()};
    while (AcceptToken(",")) variables.emplace_back(ParseIdentifier());
    ExpectToken("in");
    AstNode source = ParseNested(&Parser::ParseDisjunction);
    AstNode filter = AcceptToken("if") ? ParseNested(&Parser::ParseDisjunction) : MakeLiteral(true);
    ExpectToken("]");
    AstNode loop = MakeNode(Kind::kFor, std::move(source), std::move(items[0]), std::move(filter));
    loop.index = variables.size();
    loop.literal = std::move(variables);
    return loop;
  }

  AstNode ParseCall(std::string_view name, size_t start) {
    std::vector<FunctionSignature> signatures = symbols_.functions;
    signatures.insert(signatures.end(), GetBuiltins().begin(), GetBuiltins().end());
    const size_t index = ResolveSymbol("function", name, GetNames(signatures), start);
    const bool is_scope_function = index < symbols_.functions.size();
    AstNode call = MakeNodeFromList(is_scope_function ? Kind::kCall : Kind::kBuiltin,
                                    ParseRemainingItems({}, ")"));
    call.column = start + 1;
    call.index = is_scope_function ? index : index - symbols_.functions.size();
    const auto [canonical_name, min_count, max_count] = signatures[index];
    if (call.operands.size() < min_count || call.operands.size() > max_count) {
      offset_ = start;
      const bool has_too_few = call.operands.size() < min_count;
      Fail(fmt::format("{} takes {}{} argument(s), not {}", canonical_name,
                       min_count == max_count ? ""
                       : has_too_few          ? "at least "
                                              : "at most ",
                       has_too_few ? min_count : max_count, call.operands.size()));
    }
    return call;
  }

  size_t ResolveSymbol(std::string_view category, std::string_view name, const Names& names,
                       size_t start) {
    if (const auto found = FindName(name, names)) return *found;
    offset_ = start;
    Fail(FormatUnknownName(category, name, names));
  }

  void ResolveNames(AstNode& node) {
    if (node.kind == Kind::kName) {
      const auto local = std::find(locals_.rbegin(), locals_.rend(), node.literal);
      // A variable called inf or nan takes precedence over the constant.
      const std::string& name = node.literal.string();
      const bool is_infinity = EqualsIgnoreCase(name, "inf");
      if (local == locals_.rend() && (is_infinity || EqualsIgnoreCase(name, "nan")) &&
          !FindName(name, symbols_.names)) {
        node = MakeLiteral(is_infinity ? HUGE_VAL : std::nan(""));
      } else if (local == locals_.rend()) {
        node.index = ResolveSymbol("name", name, symbols_.names, node.index);
      } else {
        node.kind = Kind::kLocal;
        node.index = locals_.rend() - local - 1;
      }
    } else if (node.kind == Kind::kFor) {
      ResolveNames(node.operands[0]);
      locals_.insert(locals_.end(), node.literal.list().begin(), node.literal.list().end());
      ResolveNames(node.operands[1]);
      ResolveNames(node.operands[2]);
      locals_.resize(locals_.size() - node.index);
    } else {
      for (AstNode& operand : node.operands) ResolveNames(operand);
    }
  }

  std::string_view text_;
  const SymbolTable& symbols_;
  size_t offset_ = 0;
  size_t nesting_depth_ = 0;
  Value::List locals_;
};

}  // namespace

AstNode ParseExpression(std::string_view text, const SymbolTable& symbols) {
  if (text.size() > kMaxLength) {
    throw InputError("expression length {} exceeds the limit of {} characters", text.size(),
                     kMaxLength);
  }
  return Parser(text, symbols).Parse();
}

}  // namespace autoscan
