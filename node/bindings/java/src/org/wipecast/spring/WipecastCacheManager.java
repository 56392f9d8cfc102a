package org.wipecast.spring;

import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryAware;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.cache.CacheManager;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;

/**
 * Serves {@code @Cacheable(sync = true)} and {@code @CacheEvict}. A cache's name is its entity. What could keep an old
 * value is refused: {@code @Cacheable} without {@code sync}, {@code @CachePut}, and an eviction before the invocation.
 * Inside a Spring transaction nothing is stored, and evictions are announced when it ends.
 */
public final class WipecastCacheManager implements CacheManager, BeanFactoryAware, SmartInitializingSingleton,
        AutoCloseable {
    private final Broadcaster node;
    private final BiConsumer<String, Cache.Builder<Object>> options;
    private final Map<String, SpringCache> caches = new ConcurrentHashMap<>();
    private BeanFactory beans;

    /** Its caches are unbounded. */
    public WipecastCacheManager(Broadcaster node) {
        this(node, (name, builder) -> { });
    }

    /** {@code options} is given each cache's name and builder, when the cache is first used. */
    public WipecastCacheManager(Broadcaster node, BiConsumer<String, Cache.Builder<Object>> options) {
        this.node = node;
        this.options = options;
    }

    /** The cache behind a name, for its receipts, counters and batches. It knows nothing of Spring's transactions. */
    public Cache<Object> nativeCache(String name) {
        return find(name).getNativeCache();
    }

    @Override
    public org.springframework.cache.Cache getCache(String name) {
        return find(name);
    }

    private SpringCache find(String name) {
        SpringCache found = caches.get(name);
        return found != null ? found : caches.computeIfAbsent(name, this::make);
    }

    private SpringCache make(String name) {
        Cache.Builder<Object> builder = node.cache(name);
        options.accept(name, builder);
        return new SpringCache(node, name, builder.build());
    }

    @Override
    public Collection<String> getCacheNames() {
        return Collections.unmodifiableSet(caches.keySet());
    }

    @Override
    public void setBeanFactory(BeanFactory factory) {
        beans = factory;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (beans instanceof ConfigurableListableBeanFactory listable) {
            new UnsoundForms(listable, this).refuseAny();
        }
    }

    /** Closes the caches, and leaves the node open. */
    @Override
    public void close() {
        caches.values().forEach(cache -> cache.getNativeCache().close());
    }
}
