package org.wipecast;

/** Whether a node is fresh for everything that it subscribes to, and if not, why. */
public record Freshness(boolean fresh, String reason) { }
