package org.pawl.orchestrator.admission;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An IPv4 address with a prefix length. It may have host bits. */
final class Prefix {
    private static final int BITS = 32;
    private static final String BYTE = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
    private static final Pattern FORM = Pattern.compile(
            String.join("\\.", BYTE, BYTE, BYTE, BYTE) + "(?:/(3[0-2]|[12]?[0-9]))?");

    private final long address;
    private final int length;

    private Prefix(long address, int length) {
        this.address = address;
        this.length = length;
    }

    /** With no length, it is one address. Throws IllegalArgumentException for any other form. */
    static Prefix parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            throw new IllegalArgumentException("an IPv4 address is written like 10.0.0.1, "
                    + "or 10.0.0.1/24 with a prefix length");
        }
        long address = 0;
        for (int at = 1; at <= Integer.BYTES; at++) {
            address = address << Byte.SIZE | Long.parseLong(parts.group(at));
        }
        return new Prefix(address,
                parts.group(5) == null ? BITS : Integer.parseInt(parts.group(5)));
    }

    int length() {
        return length;
    }

    Prefix host() {
        return new Prefix(address, BITS);
    }

    Prefix network() {
        return new Prefix(address & ~hostMask(), length);
    }

    boolean hasHostBits() {
        return (address & hostMask()) != 0;
    }

    /** Whether an interface can have it. A /31 has no network or broadcast address (RFC 3021). */
    boolean isUnicast() {
        long first = address >> BITS - Byte.SIZE;
        boolean isAtEnd = !hasHostBits() || (address & hostMask()) == hostMask();
        return first != 0 && first != 127 && first < 224 && (length >= BITS - 1 || !isAtEnd);
    }

    boolean overlaps(Prefix other) {
        return (address ^ other.address) >> BITS - Math.min(length, other.length) == 0;
    }

    @Override
    public String toString() {
        return (address >> 24) + "." + (address >> 16 & 0xff) + "." + (address >> 8 & 0xff) + "."
                + (address & 0xff) + "/" + length;
    }

    private long hostMask() {
        return (1L << BITS - length) - 1;
    }
}
