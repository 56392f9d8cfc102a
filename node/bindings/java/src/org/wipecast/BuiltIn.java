package org.wipecast;

/** The entities that reach every listener. */
final class BuiltIn {
    static final String ALL = "all";
    static final String PROJECT_SCHEMA = "project_schema";
    static final String PROJECT_DATA = "project_data";
    static final String PROJECT_ACL = "project_acl";

    private BuiltIn() { }
}
