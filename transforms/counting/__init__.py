"""What the analyzers count in the training texts: tokens and pairs of words, exactly and in bounded memory."""
