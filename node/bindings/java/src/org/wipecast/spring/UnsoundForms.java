package org.wipecast.spring;

import java.lang.reflect.Method;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheEvictOperation;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.cache.interceptor.CachePutOperation;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** Stops a context from starting if one of its singletons would use the manager in a way that can keep an old value. */
final class UnsoundForms {
    static final String WITHOUT_SYNC = "Wipecast refuses @Cacheable without sync = true: a write between its get and "
            + "its put would leave an old value for good. Use @Cacheable(sync = true)";
    static final String PUT = "Wipecast refuses @CachePut and put: a put cannot say when its value was read. "
            + "Use @CacheEvict, and @Cacheable(sync = true)";
    static final String EARLY_EVICTION = "Wipecast refuses @CacheEvict(beforeInvocation = true): a read between the "
            + "eviction and the write would store the old value again. Evict after the write, with evict or clear";
    private static final String EVICTION_BEFORE_FUTURE = "Wipecast refuses @CacheEvict on a method that returns a "
            + "future: Spring would evict before the write has ended. Evict in a stage that follows the write";
    /** Spring 6.1 added this method, and began to evict only once a CompletableFuture has completed. */
    private static final boolean AWAITS_FUTURES = ClassUtils.hasMethod(Cache.class, "retrieve", Object.class);

    private final ConfigurableListableBeanFactory beans;
    private final CacheManager manager;

    UnsoundForms(ConfigurableListableBeanFactory beans, CacheManager manager) {
        this.beans = beans;
        this.manager = manager;
    }

    void refuseAny() {
        Collection<CacheOperationSource> sources =
                beans.getBeansOfType(CacheOperationSource.class, false, false).values();
        for (String name : beans.getSingletonNames()) {
            Object bean = beans.getSingleton(name);
            if (AopUtils.isAopProxy(bean)) {
                sources.forEach(source -> check(source, AopProxyUtils.ultimateTargetClass(bean)));
            }
        }
    }

    private void check(CacheOperationSource source, Class<?> type) {
        ReflectionUtils.doWithMethods(type, method -> {
            Collection<CacheOperation> operations = source.getCacheOperations(method, type);
            if (operations != null) {
                operations.forEach(operation -> check(operation, method));
            }
        });
    }

    private void check(CacheOperation operation, Method method) {
        String refusal = refusalOf(operation, method);
        if (refusal != null && isOurs(operation)) {
            throw new UnsupportedOperationException(
                    method.getDeclaringClass().getName() + "." + method.getName() + ": " + refusal);
        }
    }

    private static String refusalOf(CacheOperation operation, Method method) {
        if (operation instanceof CacheableOperation cacheable && !cacheable.isSync()) {
            return WITHOUT_SYNC;
        }
        if (operation instanceof CacheEvictOperation evict && evict.isBeforeInvocation()) {
            return EARLY_EVICTION;
        }
        if (operation instanceof CacheEvictOperation && mayWriteAfterEviction(method)) {
            return EVICTION_BEFORE_FUTURE;
        }
        return operation instanceof CachePutOperation ? PUT : null;
    }

    /** With {@code @Async}, the method and then its eviction run on the other thread. */
    private static boolean mayWriteAfterEviction(Method method) {
        Class<?> result = method.getReturnType();
        return (Future.class.isAssignableFrom(result) || CompletionStage.class.isAssignableFrom(result))
                && !(AWAITS_FUTURES && CompletableFuture.class.isAssignableFrom(result))
                && AnnotationUtils.findAnnotation(method, Async.class) == null
                && AnnotationUtils.findAnnotation(method.getDeclaringClass(), Async.class) == null;
    }

    /** In doubt it is not, and the cache refuses it when it is called. */
    private boolean isOurs(CacheOperation operation) {
        if (StringUtils.hasText(operation.getCacheResolver())) {
            return false;
        }
        if (StringUtils.hasText(operation.getCacheManager())) {
            return beans.getSingleton(operation.getCacheManager()) == manager;
        }
        return beans.getBeanNamesForType(CacheManager.class, true, false).length == 1;
    }
}
