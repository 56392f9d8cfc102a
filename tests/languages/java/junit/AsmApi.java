package org.springframework.cglib.core;

import org.springframework.asm.Opcodes;

/**
 * Debian builds Spring 4.3 with a CGLIB that asks for ASM 7 and an ASM that stops at 6, so it cannot load any
 * configuration class. This comes first on the tests' class path, and has CGLIB ask for the version that is there.
 */
final class AsmApi {
    private AsmApi() { }

    static int value() {
        return Opcodes.ASM6;
    }
}
