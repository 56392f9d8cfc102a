/**
 * Caches that a cluster keeps coherent, with no silent staleness. Begin with {@link org.wipecast.Broadcaster}.
 *
 * <p>A key is a {@code String}. A {@code Byte}, {@code Short}, {@code Integer}, {@code Long}, {@code BigInteger} or
 * {@code UUID} is taken as the text that PostgreSQL prints for it, and anything else is refused.
 * Everything is safe from any thread, except the builders.
 */
package org.wipecast;
