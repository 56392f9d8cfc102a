package org.wipecast;

/** "Drop everything of this entity": events were missed, or somebody asked. The entity "all" means every one. */
public record Reset(String entity, String reason) { }
