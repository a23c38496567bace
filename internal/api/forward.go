package api

func (s *Server) forwardRoutes() []route { return nil }
