#include "harness/execute/abi.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>

#include "ops/base/error.h"

namespace autoscan {
namespace {

// The number of bytes that exist in one interface version, for each struct that a backend fills in.
// A size ends at the last member and excludes trailing padding, since a later version may put a
// member there and an older backend may write anything to padding.
struct StructSizes {
  size_t backend;
  size_t session;
};

#define AUTOSCAN_END_OF(type, member) (offsetof(type, member) + sizeof(type::member))

// Row i describes version i + 1. Rows are appended and never changed.
constexpr auto kStructSizes = std::to_array<StructSizes>({
    {AUTOSCAN_END_OF(autoscan_backend, layouts), AUTOSCAN_END_OF(autoscan_session, forks)},
    {AUTOSCAN_END_OF(autoscan_backend, dtypes), AUTOSCAN_END_OF(autoscan_session, offers)},
});

#undef AUTOSCAN_END_OF

static_assert(kStructSizes.size() == AUTOSCAN_INTERFACE_VERSION &&
                  sizeof(autoscan_backend) - kStructSizes.back().backend <
                      alignof(autoscan_backend) &&
                  sizeof(autoscan_session) - kStructSizes.back().session <
                      alignof(autoscan_session),
              "a new member requires a new AUTOSCAN_INTERFACE_VERSION and a row in kStructSizes");

// The dtypes of interface version 1.
constexpr auto kDefaultDtypes =
    std::to_array({AUTOSCAN_F64, AUTOSCAN_F32, AUTOSCAN_F16, AUTOSCAN_BF16, AUTOSCAN_I8,
                   AUTOSCAN_I16, AUTOSCAN_I32, AUTOSCAN_I64, AUTOSCAN_U8, AUTOSCAN_U16,
                   AUTOSCAN_U32, AUTOSCAN_U64, AUTOSCAN_BOOL});

const StructSizes& GetStructSizes(uint32_t version) {
  if (version < 1 || version > kStructSizes.size()) {
    throw ScanError(
        "the backend was built for interface version {}, but this autoscan supports versions 1 to "
        "{}; {}",
        version, kStructSizes.size(),
        version < 1
            ? "set autoscan_backend.version to AUTOSCAN_INTERFACE_VERSION"
            : "upgrade autoscan, or rebuild the backend with the installed autoscan_backend.h");
  }
  return kStructSizes[version - 1];
}

template <typename Struct>
Struct CopyPrefix(const Struct* source, size_t byte_count) {
  Struct copy{};
  std::memcpy(&copy, source, byte_count);
  return copy;
}

}  // namespace

autoscan_backend ReadBackendStruct(const autoscan_backend* backend) {
  // Only `version`, the first member, is known to exist.
  const uint32_t version = CopyPrefix(backend, sizeof(autoscan_backend::version)).version;
  return CopyPrefix(backend, GetStructSizes(version).backend);
}

autoscan_session ReadSessionStruct(const autoscan_session& session, uint32_t version) {
  return CopyPrefix(&session, GetStructSizes(version).session);
}

DtypeSet QueryDtypes(const autoscan_backend& backend, void* state, const std::string& op) {
  size_t count = 0;
  const autoscan_dtype* declared =
      backend.dtypes == nullptr ? nullptr : backend.dtypes(state, op.c_str(), &count);
  std::span<const autoscan_dtype> abi_dtypes = kDefaultDtypes;
  if (declared != nullptr) abi_dtypes = {declared, count};
  DtypeSet dtypes;
  for (const autoscan_dtype& abi_dtype : abi_dtypes) {
    // C lets an enum hold any int, but loading such a value as the enum is undefined in C++.
    const auto code = std::bit_cast<int>(abi_dtype);
    const std::optional<Dtype> dtype = FindDtypeByAbiCode(code);
    if (!dtype) {
      throw ScanError(
          "autoscan_backend.dtypes() lists {} for {}, which is not a value of autoscan_dtype", code,
          op);
    }
    dtypes.set(std::to_underlying(*dtype));
  }
  return dtypes;
}

}  // namespace autoscan
