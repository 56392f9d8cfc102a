import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
    js.configs.recommended,
    { languageOptions: { globals: globals.node }, rules: { "max-len": ["error", 120] } },
    { files: ["broker/http/page/*.js"], languageOptions: { globals: globals.browser, sourceType: "script" } },
    {
        files: ["**/*.ts"],
        extends: [typescript.configs.strictTypeChecked],
        languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    },
);
