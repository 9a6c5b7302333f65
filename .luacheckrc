std = "lua54"
max_line_length = 120

files["**/cubuild.lua"] = {
  read_globals = {
    "project", "option", "defaults", "profile", "executable", "library", "device_code", "find",
    "config_header", "generate", "subdir", "out_dir", "version", "cuda", "config", "host",
    "openmp", "mpi", "glob", "exists", "read_file", "path", "test", "matrix",
    "python", "python_module", "fetch", "cmake_project",
  },
}
