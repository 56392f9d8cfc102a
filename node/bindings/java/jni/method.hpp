#pragma once

#include <new>
#include <string>
#include <type_traits>

#include "java_types.hpp"

namespace wipecast::java {

/// A type's name in a JNI signature. A pointer to a type of the C interface travels as a long.
template <typename Type>
constexpr const char* descriptor() {
    using std::is_same_v;
    if (is_same_v<Type, void>) return "V";
    if (is_same_v<Type, bool>) return "Z";
    if (is_same_v<Type, jint>) return "I";
    if (is_same_v<Type, jdouble>) return "D";
    if (is_same_v<Type, jbyteArray>) return "[B";
    if (is_same_v<Type, jlongArray>) return "[J";
    if (is_same_v<Type, jobjectArray>) return "[[B";
    if (is_same_v<Type, HandleObject*>) return "Lorg/wipecast/Handle;";
    if (is_same_v<Type, NoticeObject*>) return "Lorg/wipecast/Notice;";
    if (is_same_v<Type, ReceiptObject*>) return "Lorg/wipecast/Receipt;";
    return "J";
}
static_assert(sizeof(void*) == sizeof(jlong) && sizeof(bool) == sizeof(jboolean));

/// Makes a function the body of a native method. The signature comes from its types, so if Java declares another, the
/// library does not load. No C++ exception leaves it.
template <auto Body>
struct Method;

template <typename Result, typename... Arguments, Result (*Body)(JNIEnv*, Arguments...)>
struct Method<Body> {
    static Result JNICALL call(JNIEnv* env, jclass /*native*/, Arguments... arguments) noexcept {
        try {
            return Body(env, arguments...);
        } catch (const Pending&) {  // Java throws it.
        } catch (const std::bad_alloc&) {
            if (jclass error = env->FindClass("java/lang/OutOfMemoryError")) env->ThrowNew(error, "native memory");
        }
        return Result();
    }

    static void bind(JNIEnv* env, jclass native, std::string name) {
        std::string signature = (std::string("(") + ... + descriptor<Arguments>()) + ")" + descriptor<Result>();
        const JNINativeMethod method{name.data(), signature.data(), reinterpret_cast<void*>(&call)};
        if (env->RegisterNatives(native, &method, 1) != JNI_OK) throw Pending{};
    }
};

}  // namespace wipecast::java
