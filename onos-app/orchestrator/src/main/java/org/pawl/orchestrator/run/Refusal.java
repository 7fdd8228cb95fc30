package org.pawl.orchestrator.run;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** An agent or a node said no, or did not answer. */
public final class Refusal extends RuntimeException {
    public static final String UNREACHABLE = "unreachable";
    private static final long serialVersionUID = 1;

    private final String code;

    public Refusal(String code, String message) {
        super(message);
        this.code = code;
    }

    /** The peer's word for it, or UNREACHABLE. */
    public String code() {
        return code;
    }

    /** Waits for an answer, and throws whatever took its place. */
    public static <T> T await(CompletableFuture<T> answer) {
        try {
            return answer.get();
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof Refusal) {
                throw (Refusal) failure.getCause();
            }
            throw new IllegalStateException(failure.getCause());
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
            throw new Refusal("stopped", "the orchestrator is stopping");
        }
    }
}
