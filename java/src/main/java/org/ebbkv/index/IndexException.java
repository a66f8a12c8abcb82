package org.ebbkv.index;

/** A failure of the index. Its message names the cause and the remedy. */
public final class IndexException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int code;

  IndexException(int code, String message) {
    super(message);
    this.code = code;
  }

  /** Gives the number of its gRPC status code, such as 15 for damage. */
  public int getCode() {
    return code;
  }
}
