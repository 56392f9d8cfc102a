package org.wipecast;

/** What a writer did to a key. */
public enum Action { CREATE, UPDATE, DROP }
