int fallback = 1;
