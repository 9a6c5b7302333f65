#error nothing asks for sm_90a
