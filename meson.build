project(
  'leasehold',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.1',
  default_options: [
    'cpp_std=c++20',
    'warning_level=2',
    'optimization=s',
    'debug=false',
    'b_staticpic=false',
    # Nearly all compile time goes on the libraries' headers, so each target reads them once.
    'unity=on',
    'unity_size=100',
  ],
)

cpp = meson.get_compiler('cpp')
static = get_option('static')

add_project_arguments(
  '-DLEASEHOLD_VERSION="@0@"'.format(meson.project_version()),
  '-DFMT_HEADER_ONLY',
  # Designated initialisers leave fields at their defaults on purpose.
  '-Wno-missing-field-initializers',
  '-ffunction-sections',
  '-fdata-sections',
  '-fstack-protector-strong',
  language: 'cpp',
)

fmt_dep = dependency('fmt', include_type: 'system').partial_dependency(includes: true, compile_args: true)
json_dep = dependency('nlohmann_json', include_type: 'system')
cli11_dep = dependency('CLI11', include_type: 'system')
openssl_dep = dependency('openssl', version: '>=3', static: static, include_type: 'system')
# conda-forge has only its static library.
yaml_dep = dependency('yaml-cpp', include_type: 'system')
threads_dep = dependency('threads')

# cpp-httplib has no pkg-config file. Older versions have unfixed vulnerabilities, and a newer one
# may change what src/http/httplib_internals.hpp relies on: that file says how to allow it.
httplib_version = cpp.get_define('CPPHTTPLIB_VERSION', prefix: '#include <httplib.h>', dependencies: json_dep).strip('"')
if httplib_version != '0.43.2'
  error('cpp-httplib 0.43.2 is needed, as the single header httplib.h, and this is ' + httplib_version)
endif
httplib_dep = declare_dependency(
  compile_args: [
    '-DCPPHTTPLIB_EXPECT_100_THRESHOLD=0',
    # It matches a reply's status line with a regex, whose recursion a long line would overflow.
    '-DCPPHTTPLIB_MAX_LINE_LENGTH=8192',
  ],
  dependencies: [json_dep, threads_dep],
)

subdir('src')

link_args = ['-Wl,--gc-sections']
if static
  # glibc warns of host name lookups in any static link, though since 2.34 they work.
  link_args += ['-static', '-s', '-Wl,--no-fatal-warnings,--no-warnings']
  # A libstdc++ built for an older glibc refers to these weakly, and a static link leaves them null.
  foreach name : [
    'cond_broadcast', 'cond_destroy', 'cond_signal', 'cond_wait', 'create', 'detach', 'getspecific',
    'join', 'key_create', 'key_delete', 'mutex_lock', 'mutex_unlock', 'once', 'setspecific',
  ]
    link_args += '-Wl,--undefined=pthread_' + name
  endforeach
endif

executable(
  'leasehold',
  main_source,
  client_sources,
  dependencies: [core_dep, cli11_dep],
  link_with: operator_library,
  link_args: link_args,
  install: true,
)

if get_option('tests')
  subdir('tests')
endif
