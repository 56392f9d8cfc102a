package org.wipecast;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A future that may be waiting for the node's listeners, and so refuses to block one. So do stages made from it. */
class NodeFuture<T> extends CompletableFuture<T> {
    /** This also keeps the node open until the future is done. */
    final Broadcaster node;

    NodeFuture(Broadcaster node) {
        this.node = node;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new NodeFuture<>(node);
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        node.dispatcher.refuseWaitInside();
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        node.dispatcher.refuseWaitInside();
        return super.get(timeout, unit);
    }

    @Override
    public T join() {
        node.dispatcher.refuseWaitInside();
        return super.join();
    }
}
