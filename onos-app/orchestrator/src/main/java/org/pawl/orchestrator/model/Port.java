package org.pawl.orchestrator.model;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A switch's port, written as ONOS writes it: {@code of:0000000000000001/3}. */
public final class Port {
    private static final Pattern FORM = Pattern.compile("([\\w:.-]{1,100})/([0-9]{1,10})");

    private final String device;
    private final long number;

    public Port(String device, long number) {
        this.device = device;
        this.number = number;
    }

    /** Throws IllegalArgumentException for any other form. */
    @JsonCreator
    public static Port parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            throw new IllegalArgumentException("a port is written like of:0000000000000001/3");
        }
        return new Port(parts.group(1), Long.parseLong(parts.group(2)));
    }

    public String device() {
        return device;
    }

    public long number() {
        return number;
    }

    @JsonValue
    @Override
    public String toString() {
        return device + "/" + number;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Port && toString().equals(other.toString());
    }

    @Override
    public int hashCode() {
        return Objects.hash(device, number);
    }
}
