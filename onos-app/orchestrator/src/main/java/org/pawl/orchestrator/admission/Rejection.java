package org.pawl.orchestrator.admission;

/** A request that is not carried out. Nothing has changed, and the message names the cause. */
public final class Rejection extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_QUOTE = 64;

    private final int status;

    /** {@code status} is HTTP's. */
    public Rejection(int status, String message) {
        super(message);
        this.status = status;
    }

    /** It is wrong in itself, or names something that does not exist. */
    public static Rejection invalid(String message) {
        return new Rejection(400, message);
    }

    /** What it acts on does not exist. */
    public static Rejection missing(String message) {
        return new Rejection(404, message);
    }

    /** It does not go with what there is already. */
    public static Rejection conflict(String message) {
        return new Rejection(409, message);
    }

    public static Rejection tooLarge(String message) {
        return new Rejection(413, message);
    }

    /** It may be right, but cannot be checked now. */
    public static Rejection unavailable(String message) {
        return new Rejection(503, message);
    }

    /** A user's text, short enough for a message. */
    public static String quote(String text) {
        return "'" + (text.length() > LONGEST_QUOTE
                ? text.substring(0, LONGEST_QUOTE) + "..." : text) + "'";
    }

    public int status() {
        return status;
    }
}
