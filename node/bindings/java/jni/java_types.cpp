#include "java_types.hpp"

namespace wipecast::java {
namespace {

// Weak references let the class loader be collected. While a native method runs, its class keeps them valid.
jclass native_class = nullptr;
jclass straggler_class = nullptr;
jfieldID handle_address = nullptr;
jmethodID make_error = nullptr;
jmethodID make_straggler = nullptr;
jmethodID make_receipt = nullptr;
jmethodID make_notice = nullptr;

template <typename Result>
Result checked(JNIEnv* env, Result result) {
    if (env->ExceptionCheck() == JNI_TRUE) throw Pending{};
    return result;
}

template <typename... Arguments>
jobject make(JNIEnv* env, jmethodID maker, Arguments... arguments) {
    return checked(env, env->CallStaticObjectMethod(native_class, maker, arguments...));
}

}  // namespace

void find_types(JNIEnv* env, jclass native) {
    const auto find = [&](const char* name) { return checked(env, env->FindClass(name)); };
    const auto keep = [&](jclass type) { return static_cast<jclass>(checked(env, env->NewWeakGlobalRef(type))); };
    const auto maker = [&](const char* name, const char* signature) {
        return checked(env, env->GetStaticMethodID(native, name, signature));
    };
    native_class = keep(native);
    straggler_class = keep(find("org/wipecast/Receipt$Straggler"));
    handle_address = checked(env, env->GetFieldID(find("org/wipecast/Handle"), "address", "J"));
    make_error = maker("error", "(I[B)Ljava/lang/Throwable;");
    make_straggler = maker("straggler", "([BJI[BZ)Lorg/wipecast/Receipt$Straggler;");
    make_receipt = maker("receipt", "(IZZJ[Lorg/wipecast/Receipt$Straggler;I[B)Lorg/wipecast/Receipt;");
    make_notice = maker("notice", "(IIJJJIZI[B[B[B[BLorg/wipecast/Receipt;)Lorg/wipecast/Notice;");
}

void check(JNIEnv* env, wipecast_code code) {
    if (code == WIPECAST_OK) return;
    env->Throw(static_cast<jthrowable>(make(env, make_error, code, to_java(env, wipecast_last_error()))));
    throw Pending{};
}

jlong address_of(JNIEnv* env, HandleObject* handle) { return env->GetLongField(handle, handle_address); }

std::string string_of(JNIEnv* env, jbyteArray bytes) {
    const jsize size = env->GetArrayLength(bytes);
    std::string text(size, '\0');
    env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(text.data()));
    return text;
}

Texts::Texts(JNIEnv* env, jobjectArray arrays) {
    const jsize count = env->GetArrayLength(arrays);
    for (jsize index = 0; index < count; ++index) {
        jobject bytes = env->GetObjectArrayElement(arrays, index);
        strings_.push_back(string_of(env, static_cast<jbyteArray>(bytes)));
        env->DeleteLocalRef(bytes);
    }
    for (const std::string& text : strings_) texts_.push_back(text_of(text));
}

jbyteArray to_java(JNIEnv* env, wipecast_text text) {
    if (text.size == 0) return nullptr;
    const auto size = static_cast<jsize>(text.size);
    jbyteArray bytes = checked(env, env->NewByteArray(size));
    env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text.data));
    return bytes;
}

jlongArray to_java(JNIEnv* env, std::span<const std::uint64_t> numbers) {
    const auto size = static_cast<jsize>(numbers.size());
    jlongArray array = checked(env, env->NewLongArray(size));
    env->SetLongArrayRegion(array, 0, size, reinterpret_cast<const jlong*>(numbers.data()));
    return array;
}

ReceiptObject* to_java(JNIEnv* env, const wipecast_receipt& receipt) {
    constexpr jint references_of_a_straggler = 3;
    const auto count = static_cast<jsize>(receipt.straggler_count);
    jobjectArray stragglers = checked(env, env->NewObjectArray(count, straggler_class, nullptr));
    for (jsize index = 0; index < count; ++index) {
        const wipecast_straggler& one = *receipt.stragglers[index];
        checked(env, env->PushLocalFrame(references_of_a_straggler));
        env->SetObjectArrayElement(stragglers, index,
                                   make(env, make_straggler, to_java(env, one.node), one.node_id, one.outcome,
                                        to_java(env, one.reason), one.absent));
        env->PopLocalFrame(nullptr);
    }
    return static_cast<ReceiptObject*>(make(env, make_receipt, receipt.state, receipt.accepted, receipt.detailed,
                                            receipt.applied, stragglers, receipt.code, to_java(env, receipt.reason)));
}

NoticeObject* to_java(JNIEnv* env, const wipecast_notice& notice) {
    return static_cast<NoticeObject*>(make(
        env, make_notice, notice.kind, notice.code, notice.tag, notice.call, notice.number, notice.action, notice.own,
        notice.level, to_java(env, notice.entity), to_java(env, notice.key), to_java(env, notice.origin),
        to_java(env, notice.message), notice.receipt == nullptr ? nullptr : to_java(env, *notice.receipt)));
}

}  // namespace wipecast::java
