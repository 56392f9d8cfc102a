package org.wipecast;

/**
 * Hears events, in the manner of Apache Kylin's {@code Broadcaster.Listener}. A node calls its listeners one at a time,
 * on a thread of their own. A method that throws is called again, and at the broker's retry limit the entity is reset.
 */
public interface Listener {
    /** An event of any entity that is not built in. */
    default void onEntityChange(Broadcaster node, Event event) throws Exception { }

    /** An event of "all". A normal listener has just been unregistered, and misses nothing if it registers here. */
    default void onClearAll(Broadcaster node) throws Exception {
        onReset(node, new Reset(BuiltIn.ALL, "clear all"));
    }

    /** An event of "project_schema". */
    default void onProjectSchemaChange(Broadcaster node, String project) throws Exception { }

    /** An event of "project_data". */
    default void onProjectDataChange(Broadcaster node, String project) throws Exception { }

    /** An event of "project_acl". */
    default void onProjectAclChange(Broadcaster node, String project) throws Exception { }

    /** Events were missed: drop everything of the entity. It is not fresh until this returns without throwing. */
    void onReset(Broadcaster node, Reset reset) throws Exception;
}
