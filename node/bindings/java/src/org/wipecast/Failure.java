package org.wipecast;

/**
 * One of this node's events was not delivered.
 *
 * @param node the node that used up its attempts; empty if the broker refused the event
 */
public record Failure(String node, String entity, String key, long attempts, String reason) { }
