package org.wipecast.spring;

import java.util.ArrayDeque;
import java.util.Queue;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The evictions that wait for the end of one transaction. Only this class needs spring-tx. */
final class Transaction implements TransactionSynchronization, Ordered {
    private final Queue<Runnable> evictions = new ArrayDeque<>();

    private Transaction() { }

    static boolean isActive() {
        return TransactionSynchronizationManager.isActualTransactionActive();
    }

    /** Synchronization is off during afterCompletion, when there is no telling. */
    static boolean mayHaveWritten() {
        return !TransactionSynchronizationManager.isSynchronizationActive() || find() != null;
    }

    static void atEnd(Runnable eviction) {
        if (!TransactionSynchronizationManager.isSynchronizationActive()) {
            eviction.run();
            return;
        }
        Transaction transaction = find();
        if (transaction == null) {
            transaction = new Transaction();
            TransactionSynchronizationManager.registerSynchronization(transaction);
        }
        transaction.evictions.add(eviction);
    }

    private static Transaction find() {
        for (TransactionSynchronization one : TransactionSynchronizationManager.getSynchronizations()) {
            if (one instanceof Transaction ours) {
                return ours;
            }
        }
        return null;
    }

    /** First, so that the application's own afterCommit finds the keys evicted. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public void afterCommit() {
        while (!evictions.isEmpty()) {
            evictions.remove().run();
        }
    }

    /** Also after a rollback, since the write may have been committed by an inner transaction of its own. */
    @Override
    public void afterCompletion(int status) {
        afterCommit();
    }

    @Override
    public void suspend() { }

    @Override
    public void resume() { }

    @Override
    public void flush() { }

    @Override
    public void beforeCommit(boolean readOnly) { }

    @Override
    public void beforeCompletion() { }
}
