package org.wipecast;

/** Where a read found a key's value. Only the native cache knows whether it may still be served. */
record Place(Object value, long number, long slot, long generation) { }
