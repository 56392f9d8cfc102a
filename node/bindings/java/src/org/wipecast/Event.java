package org.wipecast;

/**
 * "Drop your copy of this key."
 *
 * @param sequence its place among the entity's events, from 1; 0 from {@code notify}
 * @param origin the name of the node that announced it
 * @param own whether this node announced it
 */
public record Event(String entity, Action action, String key, long sequence, String origin, boolean own) { }
