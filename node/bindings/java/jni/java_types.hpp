#pragma once

#include <jni.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/wipecast.h>

namespace wipecast::java {

/// Unwinds to the native method, whose caller gets the Java exception that is pending.
struct Pending {};

/// Finds what the functions below need, while the class loader of `native` is at hand.
void find_types(JNIEnv* env, jclass native);

/// Throws Pending, with a WipecastException, unless the code is WIPECAST_OK.
void check(JNIEnv* env, wipecast_code code);

/// A Java object of the class Handle.
struct HandleObject : _jobject {};
/// A Java object of the class Notice.
struct NoticeObject : _jobject {};
/// A Java object of the class Receipt.
struct ReceiptObject : _jobject {};

[[nodiscard]] jlong address_of(JNIEnv* env, HandleObject* handle);
[[nodiscard]] std::string string_of(JNIEnv* env, jbyteArray bytes);
[[nodiscard]] inline wipecast_text text_of(std::string_view text) { return {text.data(), text.size()}; }

/// A copy of a byte[][].
class Texts {
public:
    Texts(JNIEnv* env, jobjectArray arrays);
    ~Texts() = default;
    Texts(const Texts&) = delete;
    Texts& operator=(const Texts&) = delete;

    [[nodiscard]] const wipecast_text* data() const { return texts_.data(); }
    [[nodiscard]] std::size_t size() const { return texts_.size(); }

private:
    std::vector<std::string> strings_;
    std::vector<wipecast_text> texts_;
};

/// Null for an empty text.
[[nodiscard]] jbyteArray to_java(JNIEnv* env, wipecast_text text);
[[nodiscard]] jlongArray to_java(JNIEnv* env, std::span<const std::uint64_t> numbers);
[[nodiscard]] ReceiptObject* to_java(JNIEnv* env, const wipecast_receipt& receipt);
[[nodiscard]] NoticeObject* to_java(JNIEnv* env, const wipecast_notice& notice);

}  // namespace wipecast::java
