# A Godot 3 server that numbers and echoes raw packets: godot3-server -s godot_server.gd PORT
extends SceneTree

var peer: NetworkedMultiplayerENet = NetworkedMultiplayerENet.new()


func _initialize() -> void:
	peer.server_relay = false
	peer.set_bind_ip("127.0.0.1")
	if peer.create_server(int(OS.get_cmdline_args()[-1]), 32) != OK:
		quit(1)
	network_peer = peer
	multiplayer.connect("network_peer_packet", self, "answer")
	Engine.target_fps = 100


func answer(id: int, packet: PoolByteArray) -> void:
	var text: String = packet.get_string_from_utf8()
	if text == "kick me":
		peer.disconnect_peer(id)
	else:
		multiplayer.send_bytes(("%d said %s" % [id, text]).to_utf8(), id)
