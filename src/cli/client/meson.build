client_sources = files(
  'attachment.cpp',
  'commands.cpp',
  'exec.cpp',
  'guardian.cpp',
  'process_group.cpp',
  'sidecar_client.cpp',
)
